#include "symbolize/locate/binary_cache.h"

#include "symbolize/elf/files.h"

char *binary_cache_find(const char *folder, const struct build_id *id)
{
	g_autofree char *index = g_build_filename(folder, "build_id_list", NULL);
	g_auto(GStrv) lines = read_lines(index, NULL);
	/* A line is "0xID=PATH", with the id padded to its greatest size. */
	struct build_id padded = *id;
	padded.size = MAX_BUILD_ID_SIZE;
	g_autofree char *hex = build_id_text(&padded);
	g_autofree char *key = g_strdup_printf("0x%s=", hex);
	for (char **line = lines; line && *line; line++)
		if (!g_ascii_strncasecmp(g_strstrip(*line), key, strlen(key)))
			return g_build_filename(folder, *line + strlen(key), NULL);
	return NULL;
}
