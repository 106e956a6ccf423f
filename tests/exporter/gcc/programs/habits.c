/* Ways of writing C that make it hard to tell GCC the truth. */
/* clang-format off */
#define ALONE __attribute__((noinline))
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
static volatile int sink;

int numbers[1000], results[1000];

ALONE void unused(int *sums, const int *terms, int count, int subtracts)
{
	for (int i = 0; i < count; i++)
		sums[i] += subtracts ? -terms[i] : terms[i];
}

ALONE void one_line(int x)
{
	sink = 1;
	if (x < 0) sink = 2;
	sink = 3;
}

ALONE void loop(int count)
{
	sink = 4;
	for (int i = 0; i < count; i++)
		sink = 5;
	sink = 6;
}

ALONE void selects(int count)
{
	for (int i = 0; i < count; i++) {
		int number = numbers[i];
		if (number < 0)
			number = 7;
		else
			number ^= 9;
		results[i] = number;
	}
}

ALONE void selects_on_one_line(int count)
{
	for (int i = 0; i < count; i++) {
		int number = numbers[i];
		if (number < 0) number = 7; else number ^= 9;
		results[i] = number;
	}
}

ALONE void takes_one_arm(int count)
{
	for (int i = 0; i < count; i++) {
		if (numbers[i] > 5)
			results[i] = (numbers[i] ^ 7) + (numbers[i] >> 2) + (numbers[i] << 5) - i;
		else
			results[i] = (numbers[i] | 3) - (numbers[i] >> 3) + (numbers[i] << 7) + i;
	}
}

int mix(int v)
{
	int w = (v ^ 3) + (v >> 2) - (v << 4) + (v | 77) + (v >> 7) + (v & 1234) + (v >> 9) + (v ^ 991);
	w += (w >> 3) ^ (w << 2) ^ (w >> 11) ^ (v >> 5) ^ (w + 17) ^ (w >> 13) ^ (w << 9);
	if (v < 0)
		w = 7;
	else
		w ^= 9;
	if (v > 100)
		w = (w >> 4) + (w << 3) + (v ^ 5) + (w >> 8) + (v >> 1) + (w | 12) + (w >> 15);
	return w;
}

ALONE void calls_with_arms(int count)
{
	for (int i = 0; i < count; i++)
		results[i] = mix(numbers[i]);
}

#define FIVE(statement) statement; statement; statement; statement; statement

static void large(int x)
{
	FIVE(FIVE(sink = 7));
	if (x % 4 == 0)
		sink = 8;
}

ALONE void calls_often(int x)
{
	large(x);
	sink = 9;
}

ALONE void calls_seldom(int x)
{
	large(x);
	large(x + 1);
	large(x + 2);
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < 40000; i++) {
		one_line(i);
		calls_often(i);
	}
	for (int i = 0; i < 30; i++) {
		loop(50);
		selects(900 + i);
		selects_on_one_line(900 + i);
		takes_one_arm(900 + i);
		calls_with_arms(900 + i);
	}
	for (int i = 0; i < 3 * argc; i++)
		calls_seldom(i);
	if (argc > 5)
		unused(numbers, numbers + 1, argc, argc & 1);
	return 0;
}
