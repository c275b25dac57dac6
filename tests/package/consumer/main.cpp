#include <iostream>
#include <polyloom/polyloom.hpp>
#include <vector>

int main() {
  polyloom::Kernel kernel = polyloom::make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i] + i");
  kernel = polyloom::split_iname(kernel, "i", 2);

  const std::vector<double> x{10, 20, 30};
  const polyloom::Array y = polyloom::Executor(kernel)({{"x", polyloom::view_of(x)}}).at("y");
  for (const double value : y.values<double>()) std::cout << value << '\n';
}
