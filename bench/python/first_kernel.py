"""The least that a user waits for."""

import freshet as fr


@fr.kernel
def square(x: fr.In[float]) -> float:
    return x * x


assert square(fr.stream([3], fr.float32)).numpy()[0] == 9
