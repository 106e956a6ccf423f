void turn(void);

static volatile int sink;

__attribute__((noinline)) static void stroke(void)
{
	sink++;
}

void turn(void)
{
	stroke();
	stroke();
}
