#include "tests/support/json.h"

#include <jansson.h>

#include "tests/support/text.h"

static json_t *parse(const char *json)
{
	json_error_t error;
	json_t *root = json_loads(json, 0, &error);
	if (!root)
		check_abort(text("%s in:\n%.4000s", error.text, json), __FILE__, __LINE__);
	return root;
}

static json_t *find(json_t *value, const char *path)
{
	FOR_EACH(step, split_at(path, "."))
		value = json_is_array(value) ? json_array_get(value, decimal(step))
					     : json_object_get(value, step);
	if (!value)
		check_abort(text("there is no value at %s", path), __FILE__, __LINE__);
	return value;
}

static const char *find_string(json_t *root, const char *path)
{
	const char *string = json_string_value(find(root, path));
	REQUIRE(string);
	return text("%s", string);
}

static const char *find_values(json_t *root, const char *paths)
{
	char **words = split_words(paths);
	for (char **word = words; *word; word++)
		*word = until_test_ends(
			json_dumps(find(root, *word),
				   JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15)));
	return until_test_ends(g_strjoinv(" ", words));
}

uint64_t number_at(const char *json, const char *path)
{
	return decimal(values_at(json, path));
}

const char *string_at(const char *json, const char *path)
{
	json_auto_t *root = parse(json);
	return find_string(root, path);
}

const char *values_at(const char *json, const char *paths)
{
	json_auto_t *root = parse(json);
	return find_values(root, paths);
}

static const char *list(const char *json, const char *array, const char *paths,
			const char *(*describe)(json_t *, const char *))
{
	json_auto_t *root = parse(json);
	json_t *elements = find(root, array);
	REQUIRE(json_is_array(elements));
	GString *lines = g_string_new("");
	for (size_t i = 0; i < json_array_size(elements); i++)
		g_string_append_printf(lines, "%s\n", describe(json_array_get(elements, i), paths));
	return until_test_ends(g_string_free(lines, false));
}

const char *rows_at(const char *json, const char *array, const char *paths)
{
	return list(json, array, paths, find_values);
}

const char *strings_at(const char *json, const char *array, const char *path)
{
	return list(json, array, path, find_string);
}
