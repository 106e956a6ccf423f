#include "recorder/command/architecture.h"

#include <elf.h>
#include <sys/utsname.h>

#include "recorder/command/support_files.h"

const struct architecture architectures[ARCHITECTURE_COUNT] = {
	{"aarch64", EM_AARCH64, "/usr/aarch64-linux-gnu", "libc6-arm64-cross", &etm_protocol,
	 VDSO_FILE},
	{"x86_64", EM_X86_64, "/", "libc6:amd64", &pt_protocol, NULL},
};

const struct architecture *architecture_of_machine(uint16_t elf_machine)
{
	for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++)
		if (architectures[i].elf_machine == elf_machine)
			return &architectures[i];
	return NULL;
}

bool architecture_is_foreign(const struct architecture *architecture)
{
	struct utsname host;
	return uname(&host) || !g_str_equal(host.machine, architecture->name);
}
