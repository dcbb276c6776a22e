// Functions in the common subset of C and Brook, so that the host's compiler is the oracle.
// The includer defines FUNCTION.
#pragma once

FUNCTION int branches(int n) {
  int r = 0;
  if (n % 2 == 0) {
    if (n % 3 == 0) {
      r = 1;
    } else if (n % 5 == 0) {
      return -1;
    }
  } else {
    int doubled = n * 2;
    r = doubled > 100 ? (n % 7 == 0 ? 7 : 8) : doubled;
  }
  {
    int inner = r + 10;
    r += inner;
  }
  return r;
}

FUNCTION int collatz(int n) {
  int steps = 0;
  while (n > 1) {
    n = n % 2 ? 3 * n + 1 : n / 2;
    steps++;
  }
  return steps;
}

FUNCTION int nested_loops(int n) {
  int sum = 0;
  for (int i = 0, j = n % 11; i < j; i++, j--) {
    if (i == 2) continue;
    for (int k = 0;; ++k) {
      if (k > i + n % 3) break;
      if ((k + n) % 4 == 0) continue;
      if (sum > 150) return -sum;
      sum += k * j + 1;
    }
    sum ^= i;
  }
  return sum;
}

FUNCTION int digits(int n) {
  int odd = 0;
  do {
    if (n % 2 == 0) continue;
    odd += n % 10;
    if (odd > 11) break;
  } while ((n /= 10) != 0);
  return odd;
}

FUNCTION int cases(int n) {
  int r = 0;
  for (int i = 0; i < 3; i++) {
    switch ((n + i) % 9 - 1) {
      case -1: r += 1;  // falls through
      case 0: r += 10; break;
      case 1:
      case 2: continue;
      default: r += 100;  // falls through
      case 4: {
        if (n % 2) break;
        r += 1000;
        break;
      }
      case 2 + 3:
        switch (n % 2) {
          case 0: return r - 5;
        }
        while (r < 50) {
          r += 7;
          if (r % 5 == 0) break;
        }
    }
    r *= 2;
  }
  return r;
}

FUNCTION int side_effects(int n) {
  int calls = 0;
  int r = n % 2 && ++calls;
  r += n % 3 || (calls += 10) > 10;
  r += n % 5 ? (calls += 100) : calls--;
  int a, b;
  a = b = n;
  b += (a += 3) * 2;
  b <<= 2, b |= 1, b %= 37, b &= 29, b ^= 6, b >>= 1, b -= a;
  return r + 7 * calls + b;
}

FUNCTION int sorted_median(int n) {
  int items[7];
  for (int i = 0; i < 7; i++) items[i] = (n + 3) * (i + 5) * (i + 5) % 101;
  for (int i = 1; i < 7; i++) {
    int item = items[i];
    int j = i;
    for (; j > 0 && items[j - 1] > item; j--) items[j] = items[j - 1];
    items[j] = item;
  }
  int grid[2][3] = {{1, 2, 3}, {4, 5}};
  grid[n % 2][n % 3] += 50;
  return items[3] * 1000 + grid[1][n % 3] + grid[0][1];
}

// Each turn must read the values of the turn before.
FUNCTION int rotation(int n) {
  int a = 1, b = 2, c = n;
  for (int i = 0; i < n % 5; i++) {
    int first = a;
    a = b;
    b = c;
    c = first;
  }
  return a * 10000 + b * 100 + c;
}
