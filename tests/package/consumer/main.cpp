#include <vector>

#include "scale.h"

int main() {
  const Stream<int> x{3};
  x.read(std::vector<int>{1, 2, 3});
  scale(x, x);
  int sum = 0;
  total(x, sum);
  printf("%d\n", sum);
}
