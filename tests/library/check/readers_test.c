/* The readers of compilers' profiles, on files that LLVM's tool or a test wrote. */
#include "library/check/readers.h"

#include "tests/support/shell.h"

typedef bool reader_fn(struct cursor bytes, struct sample_file *file, GError **error);

static const char *name_of(const struct sample_file *file, uint32_t copy)
{
	return g_array_index(file->copies, struct function_copy, copy).name;
}

/* What was read, or the error. */
static const char *shown(reader_fn *read, const void *bytes, size_t size)
{
	g_autoptr(SampleFile) file = sample_file_new();
	g_autoptr(GError) error = NULL;
	if (!read(cursor_over(bytes, size), file, &error))
		return text("%s", error->message);
	GString *out = g_string_new("");
	ARRAY_FOREACH(const struct function_copy, copy, file->copies) {
		const uint64_t *checksum = g_hash_table_lookup(file->checksums, copy->name);
		if (copy->caller != NO_CALLER)
			g_string_append_printf(out, "%s/%u/", name_of(file, copy->caller),
					       copy->line);
		g_string_append_printf(out, "%s #%d; ", copy->name, checksum ? (int)*checksum : 0);
	}
	ARRAY_FOREACH(const struct copy_count, count, file->counts)
		g_string_append_printf(out, "%s/%u.%u=%d; ", name_of(file, count->copy),
				       count->line, count->discriminator, (int)count->count);
	ARRAY_FOREACH(const struct copy_call, call, file->calls)
		g_string_append_printf(out, "%s/%u>%s; ", name_of(file, call->copy), call->line,
				       call->callee);
	return until_test_ends(g_string_free(out, false));
}

static const char *shown_text(const char *profile)
{
	return shown(read_llvm_text_profile, profile, strlen(profile));
}

/* Returns the size of `bytes`, which live until the test ends. */
static size_t converted(const char *profile, const char *options, char **bytes)
{
	write_file("text", profile);
	SHELL_OK("llvm-profdata-19 merge --sample %s text -o binary", options);
	size_t size;
	REQUIRE(g_file_get_contents("binary", bytes, &size, NULL));
	until_test_ends(*bytes);
	return size;
}

static const char nested[] = "main:30:1\n 1: 5\n 2.3: 9 a:6 b:3\n 4: f:16\n  1: 16\n"
			     "  !CFGChecksum: 8\n !CFGChecksum: 7\n";

TEST(llvms_two_forms_read_alike)
{
	const char *cases[][2] = {
		{nested,
		 "main #7; main/4/f #8; main/1.0=5; main/2.3=9; f/1.0=16; main/2>a; main/2>b; "},
		{"[main:3 @ work:5.1 @ leaf]:9:1\n 2: 9\n !CFGChecksum: 4\n",
		 "leaf #4; leaf/2.0=9; "},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		CHECK_TEXT(shown_text(cases[i][0]), cases[i][1]);
		char *bytes;
		size_t size = converted(cases[i][0], "--extbinary", &bytes);
		CHECK_TEXT(shown(read_llvm_profile, bytes, size), cases[i][1]);
		while (size--)
			CHECK_CONTAINS(shown(read_llvm_profile, bytes, size),
				       "cut short or damaged");
	}
}

TEST(llvms_other_forms_are_refused_with_a_remedy)
{
	const char *forms[] = {"--binary", "--extbinary --use-md5",
			       "--extbinary --compress-all-sections"};
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		char *bytes;
		size_t size = converted("f:1:1\n 1: 1\n", forms[i], &bytes);
		CU_ASSERT(is_llvm_profile(cursor_over(bytes, size)));
		CHECK_CONTAINS(shown(read_llvm_profile, bytes, size), "merge --sample --text");
	}
}

TEST(text_survives_a_repository_and_names_its_faults_by_line)
{
	CHECK_TEXT(shown_text("# kept\r\n\r\nns::f:2:1\r\n 1: 2 operator new:1 a::b:1"),
		   "ns::f #0; ns::f/1.0=2; ns::f/1>operator new; ns::f/1>a::b; ");
	const char *faults[] = {"<<<<<<< HEAD", "   1: 2",	    " 1 2",  " 1.: 2", " 1: 2 x",
				" 1: f",	" !CFGChecksum: x", "[f:1:1"};
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
		CHECK_CONTAINS(shown_text(text("f:2:1\n 1: 2\n%s\n", faults[i])), "in its line 3;");
}

/* Of layout 2. Each copy of "f" has a count of 9 on line 1, and the next copy on line 2. */
static GArray *gcc_chain(unsigned copies)
{
	GArray *words = ARRAY_OF(uint32_t);
	const uint32_t start[] = {0x67636461, 2,	  0, 0xaa000000, 0, 1, 4,
				  'f',	      0xac000000, 0, 1,		 1, 0};
	g_array_append_vals(words, start, G_N_ELEMENTS(start));
	while (copies--) {
		const uint32_t copy[] = {0, 1, copies > 0, 1 << 16 | 3, 0, 9, 0, 2 << 16};
		g_array_append_vals(words, copy, G_N_ELEMENTS(copy) - !copies);
	}
	return words;
}

TEST(gccs_profile_is_refused_if_it_is_cut_or_endlessly_deep)
{
	g_autoptr(GArray) two = gcc_chain(2), deep = gcc_chain(100000);
	size_t size = two->len * sizeof(uint32_t);
	CHECK_TEXT(shown(read_gcc_profile, two->data, size), "f #0; f/2/f #0; f/1.3=9; f/1.3=9; ");
	while (size--)
		CHECK_CONTAINS(shown(read_gcc_profile, two->data, size), "cut short or damaged");
	CHECK_CONTAINS(shown(read_gcc_profile, deep->data, deep->len * sizeof(uint32_t)),
		       "damaged in its functions");
}
