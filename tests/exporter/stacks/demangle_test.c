#include "exporter/stacks/demangle.h"
#include "tests/support/check.h"

#define CHECK_NAME(symbol, name) CHECK_TEXT(until_test_ends(demangle(symbol, DEMANGLE_SHORT)), name)

TEST(other_names_stay_as_they_are)
{
	CHECK_NAME("f", "f");
	CHECK_NAME("sort.part.0", "sort.part.0");
	CHECK_NAME("_Zbroken", "_Zbroken");
	CHECK_NAME("_Reset<1>", "_Reset<1>");
	CHECK_NAME("caf\xe9", "caf\uFFFD");
}

TEST(cxx_names_lose_parameters_and_template_arguments)
{
	CHECK_NAME("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back");
	CHECK_NAME("_ZN12_GLOBAL__N_13runEv.cold", "(anonymous namespace)::run");
	CHECK_NAME("_Z3puti@plt", "put@plt");
	CHECK_NAME("_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()");
	CHECK_NAME("_ZN1AIXgtLi1ELi2EEE1fEv", "A::f");
	CHECK_NAME("_ZN1AIXltLi1ELi2EEE1fEv", "A::f");
}

TEST(longer_spellings_tell_instances_and_overloads_apart)
{
	const char *cold = "_Z3putIiEvPKT_.cold", *rust = "_ZN4shop4sort17h0123456789abcdefE";
	CHECK_TEXT(until_test_ends(demangle(cold, DEMANGLE_TEMPLATES)), "put<int>");
	CHECK_TEXT(until_test_ends(demangle(cold, DEMANGLE_ALL)), "put<int>(int const*)");
	CHECK_TEXT(until_test_ends(demangle("_Z3puti@plt", DEMANGLE_ALL)), "put(int)@plt");
	CHECK_TEXT(until_test_ends(demangle(rust, DEMANGLE_ALL)), "shop::sort::h0123456789abcdef");
}

TEST(operators_keep_their_brackets)
{
	CHECK_NAME("_ZlsIiEvR1AT_", "operator<<");
	CHECK_NAME("_ZltIiEbR1AT_", "operator<");
	CHECK_NAME("_ZN1AIiEptEv", "A::operator->");
	CHECK_NAME("_ZN1AIiEssERKS0_", "A::operator<=>");
	CHECK_NAME("_ZN11my_operatorIiE1fEv", "my_operator::f");
}

TEST(constrained_templates_from_clang_are_demangled)
{
	CHECK_NAME("_Z4giveIiQ5SmallIT_EEvS0_", "give");
	CHECK_NAME("_Z4takeITk5SmalliEvT_", "take");
	CHECK_NAME(
		"_ZN3BoxIiE4putIIiTnNSt9enable_ifIXsr3stdE13is_integral_vIT_EEiE4typeELi0EEEvS3_",
		"Box::putI");
}

TEST(long_cxx_symbols_are_demangled)
{
	const char *arguments = until_test_ends(g_strnfill(900, 'i'));
	CHECK_NAME(text("_ZN1AI%sE1fE%s", arguments, arguments), "A::f");
}

TEST(rust_names_of_both_schemes_are_demangled)
{
	CHECK_NAME("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE",
		   "core::ptr::drop_in_place<u8>");
	CHECK_NAME("_RNvNtCs1234_4shop5stock5count", "shop::stock::count");
}
