#include "exporter/order/clusters.h"
#include "tests/support/clang.h"

#define OURS "^(work|never|(hot|warm)_\\w+)$"
#define IN_ORDER "work hot_middle hot_leaf warm_middle warm_leaf"

static void link_chains(const char *options)
{
	SHELL_OK(CLANG " -O2 -ffunction-sections '%s' %s",
		 source_path("tests/exporter/order/programs/chains.c"), options);
}

static const char *our_functions(const char *names)
{
	return one_line(lines_with(names, OURS));
}

TEST(lld_puts_each_function_behind_its_likeliest_caller)
{
	link_chains("-o program");
	record_program("400");
	struct result export = shell("trace2prof export -f order -o order");
	CHECK_TEXT(export.err, "");
	CHECK_TEXT(our_functions(read_file("order")), IN_ORDER);
	/* lld warns of a name that it cannot place, or that comes twice. */
	link_chains("-o ordered -Wl,--symbol-ordering-file=order,--fatal-warnings");
	CHECK_TEXT(our_functions(SHELL_OK("llvm-nm-19 -nj ordered")), IN_ORDER " never");
}

TEST(counts_and_samples_give_an_order_too)
{
	link_chains("-o program");
	record_program("400");
	SHELL_OK("trace2prof export -f counts -o counts");
	CHECK_TEXT(SHELL_OK("trace2prof export counts -f order -o -"),
		   SHELL_OK("trace2prof export -f order -o -"));
	const char *const specs[] = {"i1i", "i1il8"};
	for (size_t i = 0; i < G_N_ELEMENTS(specs); i++) {
		SHELL_OK("trace2prof inject --itrace=%s -o samples", specs[i]);
		CHECK_TEXT(our_functions(SHELL_OK("trace2prof export samples -f order -o -")),
			   IN_ORDER);
	}
}

TEST(a_library_calls_itself_through_stubs)
{
	link_chains("-shared -fPIC -fsemantic-interposition -o libchains.so");
	SHELL_OK(CLANG " -o program -L. -lchains -Wl,-rpath,'$ORIGIN'");
	record_program("400");
	SHELL_OK("trace2prof export -f order --output-dir orders");
	const char *order = read_file("orders/libchains.so.order");
	CHECK_TEXT(our_functions(order), IN_ORDER);
	CHECK_LACKS(order, "@plt");
	CHECK_CONTAINS(read_file("orders/program.order"), "_start\n");
}

TEST(missing_symbols_are_reported)
{
	link_chains("-o program -s");
	record_program("400");
	struct result export = shell("trace2prof export -f order -o order");
	CHECK_EQUAL(export.status, 1);
	CHECK_CONTAINS(export.err, "name a copy that is not stripped");

	link_chains("-o program -s -Wl,--export-dynamic-symbol=work");
	record_program("400");
	export = shell("trace2prof export -f order -o -");
	CHECK_TEXT(export.out, "work\n");
	CHECK_CONTAINS(export.err, "the order is incomplete");
}

static const char *order_of(const struct call_node *list, size_t count)
{
	g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(*list));
	g_autoptr(GArray) order = clusters_order(g_array_append_vals(nodes, list, count));
	const char *digits = "";
	for (size_t i = 0; i < order->len; i++)
		digits = text("%s%u", digits, g_array_index(order, uint32_t, i));
	return digits;
}

/* Node 1 is called by node 0, and node 2 stands alone. */
static const char *order_with(struct call_node callee)
{
	return order_of((struct call_node[]){{100, .work = 10000}, callee, {100, .work = 1000}}, 3);
}

TEST(a_callee_stays_apart_if_it_would_spoil_the_cluster)
{
	CHECK_TEXT(order_with((struct call_node){100, 100, 50, 0, 50}), "012");
	CHECK_TEXT(order_with((struct call_node){100, 100, 50, 0, 5}), "021");
	CHECK_TEXT(order_with((struct call_node){800, 100, 50, 0, 50}), "021");
	CHECK_TEXT(order_with((struct call_node){1 << 20, 1e9, 50, 0, 50}), "102");
}

TEST(a_cycle_of_calls_lists_each_function_once)
{
	struct call_node cycle[] = {{8, 10, 1, 2, 1}, {8, 30, 1, 0, 1}, {8, 20, 1, 1, 1}};
	CHECK_TEXT(order_of(cycle, G_N_ELEMENTS(cycle)), "012");
}
