/* A function called CRUNCH that has 64 KiB to itself, so whole pages of any usual size. */
#define TEXT(name) #name
#define SECTION(name) ".text." TEXT(name)

long CRUNCH(long count);

__attribute__((noinline, section(SECTION(CRUNCH)), aligned(1 << 16))) long CRUNCH(long count)
{
	unsigned long sum = 1;
	for (long i = 0; i < count; i++)
		sum = sum % 3 ? sum * 5 + i : sum / 3 + 1;
	return (long)sum;
}

__asm__(".pushsection " SECTION(CRUNCH) ",1,\"ax\"\n.balign 65536\n.popsection");
