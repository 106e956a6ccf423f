#include "tools/record/architecture.h"

#include <elf.h>
#include <sys/utsname.h>

static const struct architecture architectures[] = {
	{"aarch64", EM_AARCH64, "/usr/aarch64-linux-gnu", "libc6-arm64-cross", &etm_protocol},
	{"x86_64", EM_X86_64, "/", "libc6:amd64", &pt_protocol},
};

const struct architecture *architecture_of_machine(uint16_t elf_machine)
{
	for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++)
		if (architectures[i].elf_machine == elf_machine)
			return &architectures[i];
	return NULL;
}

const struct architecture *architecture_of_host(void)
{
	struct utsname host = {0};
	uname(&host);
	return architecture_of_machine(g_str_equal(host.machine, "x86_64") ? EM_X86_64
									   : EM_AARCH64);
}
