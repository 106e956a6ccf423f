// Functions that GCC makes up, and so gives no line in the DWARF. Each stores a number of its own.
#include <coroutine>

static volatile int sink;

struct Task {
	struct promise_type {
		Task get_return_object()
		{
			return {std::coroutine_handle<promise_type>::from_promise(*this)};
		}
		std::suspend_always initial_suspend() { return {}; }
		std::suspend_always final_suspend() noexcept { return {}; }
		void return_void() {}
		void unhandled_exception() {}
	};
	std::coroutine_handle<promise_type> handle;
};

__attribute__((noinline)) Task
coroutine(int rounds)
{
	for (int i = 0; i < rounds; i++) {
		if (i % 5 == 0)
			sink = 11;
		co_await std::suspend_always();
	}
}

int main(int argc, char **)
{
	int i = 0;
	auto without_parameters = [
		&i]() __attribute__((noinline))
	{
		if (i % 10 == 0)
			sink = 22;
	};
	auto inlined = [&i,
			argc]
		(int divisor)
	{
		if (i % divisor == argc)
			sink = 33;
	};
	Task task = coroutine(1000 * argc);
	for (; i < 1000 * argc; i++) {
		task.handle.resume();
		without_parameters();
		inlined(25);
	}
	task.handle.destroy();
}
