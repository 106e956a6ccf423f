/*
 * OpenCSD 1.3.3 never frees the adapter that it makes around a C callback. In a build with
 * AddressSanitizer, the linker sends our call here (--wrap). A suppression by name would make every
 * process symbolize itself as it ends.
 */
#include <opencsd/c_api/opencsd_c_api.h>
#include <sanitizer/lsan_interface.h>

#pragma GCC visibility push(default)

typeof(ocsd_dt_set_gen_elem_outfn) real_set_callback __asm__("__real_ocsd_dt_set_gen_elem_outfn");
typeof(ocsd_dt_set_gen_elem_outfn) wrap_set_callback __asm__("__wrap_ocsd_dt_set_gen_elem_outfn");

ocsd_err_t wrap_set_callback(dcd_tree_handle_t tree, FnTraceElemIn callback, const void *self)
{
	__lsan_disable();
	ocsd_err_t status = real_set_callback(tree, callback, self);
	__lsan_enable();
	return status;
}
