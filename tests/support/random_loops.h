// Random kernels in which each instance folds a row of its own.
#pragma once

#include <fmt/format.h>

#include <cstdlib>
#include <random>
#include <string>

namespace freshet::test {

// FRESHET_LOOP_TRIALS asks for more.
inline int loop_trials(int usual) {
  const char* const wanted = std::getenv("FRESHET_LOOP_TRIALS");
  return wanted != nullptr ? std::atoi(wanted) : usual;
}

// Even rows of `a` and `b` are `n` long, and ragged ones begin at `starts`.
inline std::string random_loop(std::mt19937& dice) {
  const auto any = [&](std::initializer_list<std::string_view> texts) {
    return texts.begin()[dice() % texts.size()];
  };
  const std::string_view type = any({"float", "double", "int", "float2"});
  const std::string_view range = any({
      "int k = x * n; k < x * n + n; k++",
      "int k = starts[x]; k < starts[x + 1]; k++",
      "int k = starts[x + 1] - 1; k >= starts[x]; k--",
      "int k = starts[x]; k <= starts[x + 1]; k += 3",
      "int j = 0, k = x * n; j < n; j++, k++",
      "int j = 0, k = x * n; j < n + (int)me; j++, k++",
  });
  const std::string_view term = any({
      "a[k]",
      "a[k] * v[k % 50]",
      "v[(int)b[k] + 20] - a[k + 1]",
      "(a[k] - (T)me) / (T)(abs(b[k]) + 1)",
      "b[k] > me ? a[k] : v[k - x * n]",
  });
  const std::string_view fold = any({
      "s += t;",
      "s = s * (T)3 / (T)4 + t; u = max(u, b[k]);",
      "if (b[k] < u) { u = b[k]; s = t; c = starts[k % 9]; }",
      "if (b[k] > 0) { s -= t; c++; }",
      "s = min(s + t, t); c = c * 3 + k;",
  });
  return fmt::format(R"(
    typedef {} T;
    kernel void k(int starts[], T a[], float b[], T v[], float me<>, int n, out T r<>, out float q<>) {{
      int x = instance().x, c = 0;
      float u = me;
      T s = r;
      {} for ({}) {{ T t = {}; {} }}
      r = s;
      q = u + (float)c;
    }})",
                     type, any({"", "", "if (me > -9)", "if (n > 3)"}), range, term, fold);
}

}  // namespace freshet::test
