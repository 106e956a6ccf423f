#include "decoder/coresight/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/array.h"
#include "core/base/error.h"
#include "decoder/coresight/session.h"

#define REMEDY "copy the whole snapshot folder again"

struct snapshot_reader {
	const char *folder;
	struct machine *machine;
	struct snapshot *snapshot;
	GKeyFile *trace;
	GHashTable *devices;	    /* GKeyFile by name */
	GHashTable *sink_by_buffer; /* by name; a buffer's index plus one */
};

/* A pipe or a device in a file's place might never end. */
static bool check_is_file(const char *path, const char *name, GError **error)
{
	struct stat status;
	const char *problem = stat(path, &status)	 ? g_strerror(errno)
			      : !S_ISREG(status.st_mode) ? "it is not a regular file"
							 : NULL;
	return !problem || fail(error, ERROR_INPUT, "cannot read %s: %s; " REMEDY, name, problem);
}

/* GKeyFile knows no byte order mark, no ';' comments and no quotes. */
static GKeyFile *load_ini(const char *folder, const char *name, GError **error)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	if (!check_is_file(path, name, error))
		return NULL;
	g_autofree char *text = NULL;
	g_autoptr(GKeyFile) ini = g_key_file_new();
	g_autoptr(GError) cause = NULL;
	if (g_file_get_contents(path, &text, NULL, &cause)) {
		g_autoptr(GRegex) foreign =
			g_regex_new("\\A\xef\xbb\xbf|;.*|\"", G_REGEX_RAW, 0, NULL);
		g_autofree char *plain = g_regex_replace_literal(foreign, text, -1, 0, "", 0, NULL);
		if (g_key_file_load_from_data(ini, plain, -1, G_KEY_FILE_NONE, &cause))
			return g_steal_pointer(&ini);
	}
	(void)fail(error, ERROR_INPUT, "cannot read %s: %s; " REMEDY, name, cause->message);
	return NULL;
}

/* "" if absent. The caller frees it. */
static char *text_of(GKeyFile *ini, const char *group, const char *key)
{
	char *value = g_key_file_get_value(ini, group, key, NULL) ?: g_strdup("");
	return g_strstrip(value);
}

static uint64_t number_of(GKeyFile *ini, const char *group, const char *key)
{
	g_autofree char *value = text_of(ini, group, key);
	return g_ascii_strtoull(value, NULL, 0);
}

static GStrv keys_of(GKeyFile *ini, const char *group)
{
	return g_key_file_get_keys(ini, group, NULL, NULL) ?: g_strdupv((char *[]){NULL});
}

/* A register's key may carry a note, as in "TRCIDR0(0x078)". */
static uint32_t register_of(GKeyFile *device, const char *name)
{
	g_auto(GStrv) keys = keys_of(device, "regs");
	for (char **key = keys; *key; key++)
		if (strcspn(*key, "( ") == strlen(name) && g_str_has_prefix(*key, name))
			return number_of(device, "regs", *key);
	return 0;
}

/* False for a source that traces no instructions. */
static bool parse_unit(GKeyFile *device, struct trace_unit *unit)
{
	g_autofree char *type = text_of(device, "device", "type");
	bool is_ptm = g_str_has_prefix(type, "PTM") || g_str_has_prefix(type, "PFT");
	if (is_ptm || g_str_has_prefix(type, "ETM3")) {
		unit->protocol = is_ptm ? PROTOCOL_PTM : PROTOCOL_ETM3;
		unit->config = register_of(device, "ETMCR");
		unit->trace_id = register_of(device, "ETMTRACEIDR") & 0x7f;
		unit->idr1 = register_of(device, "ETMIDR");
		unit->ccer = register_of(device, "ETMCCER");
		return true;
	}
	unit->protocol = g_str_has_prefix(type, "ETE") ? PROTOCOL_ETE : PROTOCOL_ETM4;
	unit->config = register_of(device, "TRCCONFIGR");
	unit->trace_id = register_of(device, "TRCTRACEIDR") & 0x7f;
	unit->idr0 = register_of(device, "TRCIDR0");
	unit->idr1 = register_of(device, "TRCIDR1");
	unit->idr2 = register_of(device, "TRCIDR2");
	unit->idr8 = register_of(device, "TRCIDR8");
	unit->devarch = register_of(device, "TRCDEVARCH");
	return unit->protocol == PROTOCOL_ETE || g_str_has_prefix(type, "ETM4");
}

static void map_dump(const struct snapshot_reader *reader, GKeyFile *core, const char *group,
		     struct sample_id who)
{
	g_autofree char *name = text_of(core, group, "file");
	g_autofree char *path =
		g_build_filename(reader->folder, g_strdelimit(name, "\\", '/'), NULL);
	struct extent extent = {number_of(core, group, "address"), number_of(core, group, "length"),
				number_of(core, group, "offset")};
	struct module *module =
		modules_intern(reader->machine->modules, path, &(struct build_id){0});
	module->is_dump = true;
	const struct code_provider *code = reader->machine->code;
	size_t size;
	if (!extent.size && code->bytes(code->self, module, &size) && size > extent.offset)
		extent.size = size - extent.offset;
	/* A missing dump keeps its start, so that trace which leads there can name the file. */
	extent.size = extent.size ?: 4;
	machine_map(reader->machine, who, module, extent);
}

static bool add_core(const struct snapshot_reader *reader, const char *name, int32_t cpu,
		     GError **error)
{
	GKeyFile *core = g_hash_table_lookup(reader->devices, name);
	if (!core)
		return fail(error, ERROR_INPUT,
			    "no device file has the name \"%s\", so its memory is unknown; mend "
			    "[device_list] or [core_trace_sources]",
			    name);
	struct sample_id who = {thread_of_cpu(cpu), thread_of_cpu(cpu), 0};
	machine_rename(reader->machine, who, name);
	g_auto(GStrv) groups = g_key_file_get_groups(core, NULL);
	for (char **group = groups; *group; group++)
		if (g_str_has_prefix(*group, "dump"))
			map_dump(reader, core, *group, who);
	return true;
}

static bool open_buffer(const struct snapshot_reader *reader, const char *group, int32_t cpu,
			GError **error)
{
	g_autofree char *name = text_of(reader->trace, group, "file");
	g_autofree char *format = text_of(reader->trace, group, "format");
	g_autofree char *path = g_build_filename(reader->folder, name, NULL);
	bool raw = g_str_equal(format, "source_data");
	if (!raw && !g_str_equal(format, "coresight"))
		return fail(
			error, ERROR_UNSUPPORTED,
			"the trace buffer %s has the format \"%s\"; save it as \"coresight\" or "
			"\"source_data\"",
			name, format);
	if (!check_is_file(path, name, error))
		return false;
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	if (descriptor < 0)
		return fail(error, ERROR_INPUT, "cannot read %s: %s; " REMEDY, name,
			    g_strerror(errno));
	off_t size = lseek(descriptor, 0, SEEK_END);
	struct snapshot_buffer buffer = {descriptor, MAX(size, 0), raw, cpu};
	g_array_append_val(reader->snapshot->buffers, buffer);
	return true;
}

/* Leaves the sink 0 if the source writes to no buffer of this snapshot. */
static bool connect_to_buffer(const struct snapshot_reader *reader, const char *source,
			      struct trace_unit *unit, GError **error)
{
	g_autofree char *wanted = text_of(reader->trace, "source_buffers", source);
	unit->sink = GPOINTER_TO_UINT(g_hash_table_lookup(reader->sink_by_buffer, wanted));
	g_auto(GStrv) groups = g_key_file_get_groups(reader->trace, NULL);
	for (char **group = groups; *wanted && !unit->sink && *group; group++) {
		g_autofree char *name = text_of(reader->trace, *group, "name");
		if (!g_str_equal(name, wanted))
			continue;
		if (!open_buffer(reader, *group, unit->cpu, error))
			return false;
		unit->sink = reader->snapshot->buffers->len;
		g_hash_table_insert(reader->sink_by_buffer, g_steal_pointer(&name),
				    GUINT_TO_POINTER(unit->sink));
	}
	return true;
}

/* Snapshots may mention devices that they leave out, so this only explains an empty one. */
static bool explain_emptiness(const struct snapshot_reader *reader, char **cores, GError **error)
{
	for (; *cores; cores++) {
		g_autofree char *source = text_of(reader->trace, "core_trace_sources", *cores);
		if (!g_hash_table_contains(reader->devices, source))
			return fail(error, ERROR_INPUT,
				    "no device file has the name \"%s\", which traces %s; mend "
				    "[device_list] or [core_trace_sources]",
				    source, *cores);
	}
	return fail(
		error, ERROR_EMPTY,
		"the snapshot holds no instruction trace: its INI files connect no core's ETM, PTM "
		"or ETE to a buffer; capture it with one enabled");
}

static bool add_cores(const struct snapshot_reader *reader, GError **error)
{
	g_auto(GStrv) cores = keys_of(reader->trace, "core_trace_sources");
	for (int32_t cpu = 0; cores[cpu]; cpu++) {
		g_autofree char *source = text_of(reader->trace, "core_trace_sources", cores[cpu]);
		GKeyFile *device = g_hash_table_lookup(reader->devices, source);
		struct trace_unit unit = {.cpu = cpu};
		if (!device || !parse_unit(device, &unit))
			continue;
		if (!connect_to_buffer(reader, source, &unit, error))
			return false;
		if (!unit.sink)
			continue;
		if (!add_core(reader, cores[cpu], cpu, error))
			return false;
		g_array_append_val(reader->snapshot->units, unit);
	}
	machine_seal(reader->machine);
	return reader->snapshot->units->len || explain_emptiness(reader, cores, error);
}

static bool load_devices(const struct snapshot_reader *reader, GKeyFile *index, GError **error)
{
	g_auto(GStrv) keys = keys_of(index, "device_list");
	for (char **key = keys; *key; key++) {
		g_autofree char *name = text_of(index, "device_list", *key);
		GKeyFile *device = load_ini(reader->folder, name, error);
		if (!device)
			return false;
		g_hash_table_insert(reader->devices, text_of(device, "device", "name"), device);
	}
	return true;
}

static void close_buffer(void *buffer)
{
	close(((struct snapshot_buffer *)buffer)->descriptor);
}

struct snapshot *snapshot_read(const char *folder, struct machine *machine, GError **error)
{
	g_autoptr(GKeyFile) index = load_ini(folder, "snapshot.ini", error);
	if (!index)
		return NULL;
	g_autofree char *metadata = text_of(index, "trace", "metadata");
	g_autoptr(GKeyFile) trace =
		*metadata ? load_ini(folder, metadata, error) : g_key_file_new();
	if (!trace)
		return NULL;

	g_autoptr(Snapshot) snapshot = g_new(struct snapshot, 1);
	*snapshot =
		(struct snapshot){ARRAY_OF(struct trace_unit), ARRAY_OF(struct snapshot_buffer)};
	g_array_set_clear_func(snapshot->buffers, close_buffer);
	g_autoptr(GHashTable) devices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							      (GDestroyNotify)g_key_file_unref);
	g_autoptr(GHashTable) sinks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct snapshot_reader reader = {folder, machine, snapshot, trace, devices, sinks};
	if (!load_devices(&reader, index, error) || !add_cores(&reader, error))
		return NULL;
	return g_steal_pointer(&snapshot);
}

void snapshot_free(struct snapshot *snapshot)
{
	g_array_unref(snapshot->units);
	g_array_unref(snapshot->buffers);
	g_free(snapshot);
}
