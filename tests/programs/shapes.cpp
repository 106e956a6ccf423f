// Namespaces, templates, lambdas, virtual calls, exceptions and global initializers.
#include <algorithm>
#include <memory>
#include <stdexcept>
#include <vector>

namespace shapes
{

struct Shape {
	virtual ~Shape() = default;
	virtual int area() const = 0;
};

template <int Sides> struct Polygon : Shape {
	explicit Polygon(int side) : side(side)
	{
	}

	int area() const override
	{
		if (side == 13)
			throw std::range_error("unlucky");
		return Sides * side * side;
	}

	int side;
};

std::vector<int> areas(3, 1);

} // namespace shapes

int main()
{
	using namespace shapes;
	auto make = [](int i) __attribute__((noinline)) -> std::unique_ptr<Shape> {
		if (i % 3)
			return std::make_unique<Polygon<3>>(i);
		return std::make_unique<Polygon<4>>(i);
	};
	for (int i = 0; i < 60; i++) {
		try {
			areas.push_back(make(i)->area());
		} catch (const std::range_error &) {
			areas.push_back(0);
		}
	}
	std::sort(areas.begin(), areas.end(), [](int a, int b) { return a % 7 < b % 7; });
	return areas.empty();
}
