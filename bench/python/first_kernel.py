"""The least that a user waits for. It prints the seconds from the import to the result."""

import time

start = time.perf_counter()

import freshet as fr  # noqa: E402


@fr.kernel
def square(x: fr.In[float]) -> float:
    return x * x


result = square(fr.stream([3], fr.float32)).numpy()
print(time.perf_counter() - start)
assert result[0] == 9
