#include "symbolize/binary_cache.h"

char *binary_cache_find(const char *folder, const struct build_id *id)
{
	g_autofree char *index = g_build_filename(folder, "build_id_list", NULL);
	g_autofree char *list = NULL;
	if (!g_file_test(index, G_FILE_TEST_IS_REGULAR) ||
	    !g_file_get_contents(index, &list, NULL, NULL))
		return NULL;
	/* A line is "0xID=PATH", with the id padded to its greatest size. */
	struct build_id padded = *id;
	padded.size = MAX_BUILD_ID_SIZE;
	g_autofree char *hex = build_id_text(&padded);
	g_autofree char *key = g_strdup_printf("0x%s=", hex);
	char *path = strstr(list, key);
	if (!path)
		return NULL;
	path += strlen(key);
	path[strcspn(path, "\r\n")] = '\0';
	return g_build_filename(folder, path, NULL);
}
