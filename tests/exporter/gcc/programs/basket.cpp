// The names that DWARF does not give as GCC looks them up: constructors, statics and lambdas.
static volatile int sink;

struct ItemC4 {
	explicit ItemC4(int x)
	{
		if (x % 50 == 0)
			sink = x;
	}
	~ItemC4()
	{
		if (sink == 150)
			sink = 1;
	}
};

struct Basket {
	__attribute__((noinline)) explicit Basket(int x);
};

Basket::Basket(int x)
{
	if (x % 20 == 0)
		sink = -x;
}

int main(int argc, char **)
{
	auto first = [](int x) __attribute__((noinline)) { sink = x; };
	auto second = [](int x) __attribute__((noinline)) { sink = x + 1; };
	for (int i = 0; i < 600 * argc; i++) {
		ItemC4 item(i);
		Basket basket(i);
		if (i % 3)
			first(i);
		else
			second(i);
	}
}
