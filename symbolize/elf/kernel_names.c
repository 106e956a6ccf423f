#include "symbolize/elf/kernel_names.h"

char *loadable_plain_path(const char *path)
{
	const char *suffix = g_strrstr(path, ".ko.");
	return suffix && !strchr(suffix, '/') ? g_strndup(path, suffix + strlen(".ko") - path)
					      : g_strdup(path);
}

char *loadable_name(const char *path)
{
	char *name = g_path_get_basename(path + (*path == '['));
	name[strcspn(name, ".]")] = '\0';
	return g_strdelimit(name, "-", '_');
}

char *ksymbol_name(const struct module *module)
{
	const char *name = module->path + strlen(KSYMBOL_PATH);
	return g_strndup(name, strcspn(name, "@"));
}

char *module_file_name(const struct module *module)
{
	enum module_kind kind = module_kind(module);
	if (kind == MODULE_KERNEL)
		return g_strdup("vmlinux");
	if (kind != MODULE_LOADABLE)
		return g_path_get_basename(module->path);
	g_autofree char *name = loadable_name(module->path);
	g_autofree char *path = loadable_plain_path(module->path);
	return *path == '[' ? g_strconcat(name, ".ko", NULL) : g_path_get_basename(path);
}
