#include "exporter/stacks/demangle.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "exporter/common/libiberty.h"

enum {
	/*
	 * The demangler works on the stack, so by default it refuses symbols over 1 KB. Templates
	 * often exceed that, and a symbol of this length still fits.
	 */
	LONGEST_SYMBOL = 8192,
};

/* Returns the length of the operator at `text`, whose angle brackets enclose nothing, or 0. */
static size_t operator_length(const char *name, const char *text)
{
	static const char *const names[] = {
		"operator<=>", "operator<<=", "operator>>=", "operator->*",
		"operator<<",  "operator>>",  "operator<=",  "operator>=",
		"operator->",  "operator<",   "operator>",   NULL,
	};
	/* In expressions. There, a comparison by `>` comes in parentheses instead. */
	static const char *const after_operand[] = {"<<", ">>", "<=", ">=", "<(", NULL};

	char before = text > name ? text[-1] : ' ';
	if (g_ascii_isalnum(before) || before == '_')
		return 0;
	for (const char *const *known = before == ')' ? after_operand : names; *known; known++)
		if (**known == *text && g_str_has_prefix(text, *known))
			return strcspn(*known, "(");
	return 0;
}

/* Returns the end of the template arguments that open at `text`, or NULL if they never close. */
static const char *skip_arguments(const char *name, const char *text)
{
	int brackets = 1, parentheses = 0;
	for (text++; *(text += strcspn(text, "<>()o"));) {
		size_t length = operator_length(name, text);
		parentheses += (*text == '(') - (*text == ')');
		if (!parentheses && !length)
			brackets += (*text == '<') - (*text == '>');
		if (!brackets)
			return text + 1;
		text += length ?: 1;
	}
	return NULL;
}

static char *without_template_arguments(const char *name)
{
	g_autoptr(GString) kept = g_string_new("");
	for (const char *text = name; *text;) {
		if (*text != '<') {
			size_t length = operator_length(name, text) ?: 1 + strcspn(text + 1, "<>o");
			g_string_append_len(kept, text, length);
			text += length;
			continue;
		}
		text = skip_arguments(name, text);
		if (!text)
			return g_strdup(name);
		if (g_str_has_suffix(kept->str, " ")) /* as in `operator< <int>` */
			g_string_truncate(kept, kept->len - 1);
	}
	return g_strdup(kept->str);
}

/*
 * Since version 18, clang spells out constraints (enable_if, concepts) among the template arguments
 * of a function, in forms that libiberty cannot read. A short name drops them, so this ends
 * the symbol at each `I` that may open arguments, from the last, until it can be read.
 */
static char *demangle_before_arguments(const char *symbol)
{
	g_autofree char *cut = g_strdup(symbol);
	char *name = NULL;
	for (char *opening; !name && (opening = strrchr(cut, 'I'));) {
		opening[0] = 'E';
		opening[1] = '\0';
		name = cplus_demangle_v3(cut, DMGL_NO_RECURSE_LIMIT);
	}
	return name;
}

static char *demangle_cxx(const char *symbol, enum demangling demangling)
{
	if (strlen(symbol) > LONGEST_SYMBOL)
		return NULL;
	if (demangling == DEMANGLE_ALL) {
		g_autofree char *stem = g_strndup(symbol, strcspn(symbol, ".@"));
		return cplus_demangle_v3(stem, DMGL_NO_RECURSE_LIMIT | DMGL_PARAMS | DMGL_RET_DROP);
	}
	g_autofree char *name = cplus_demangle_v3(symbol, DMGL_NO_RECURSE_LIMIT)
					?: demangle_before_arguments(symbol);
	return name && demangling == DEMANGLE_SHORT ? without_template_arguments(name)
						    : g_steal_pointer(&name);
}

char *demangle(const char *symbol, enum demangling demangling)
{
	/* Rust goes first, since its older symbols are also valid C++. Those end in a hash. */
	bool may_be_rust = !g_str_has_prefix(symbol, "_ZN") || strstr(symbol, "17h");
	int detail = demangling == DEMANGLE_ALL ? DMGL_VERBOSE : DMGL_NO_OPTS;
	g_autofree char *name = (may_be_rust ? rust_demangle(symbol, detail) : NULL)
					?: demangle_cxx(symbol, demangling);
	bool is_stub = name && g_str_has_suffix(symbol, "@plt");
	g_autofree char *whole = g_strconcat(name ?: symbol, is_stub ? "@plt" : "", NULL);
	return g_utf8_make_valid(whole, -1);
}
