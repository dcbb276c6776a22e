// The workloads' kernels as one who knows ISPC writes them: whatever can be is uniform, and the ends
// of rows are peeled off, so that no inner loop gathers.

typedef unsigned int32 word;

export void triad(const uniform float a[], const uniform float b[], uniform float s,
                  uniform float c[], uniform int n) {
  foreach (i = 0 ... n) c[i] = a[i] + s * b[i];
}

export uniform float total(const uniform float a[], uniform int n) {
  float sum = 0;
  foreach (i = 0 ... n) sum += a[i];
  return reduce_add(sum);
}

export void grow(const uniform float x[], const uniform float y[], uniform float o[],
                 uniform int n) {
  foreach (i = 0 ... n) o[i] = x[i] * 1.25f + y[i];
}

export void damp(const uniform float x[], const uniform float y[], uniform float o[],
                 uniform int n) {
  foreach (i = 0 ... n) o[i] = max(x[i], y[i]) * 0.75f;
}

export void give_flow(const uniform unsigned int16 text[], uniform unsigned int16 letter,
                      uniform int flow[], uniform int n) {
  foreach (i = 0 ... n) {
    if (text[i] == letter) flow[i] += 100000;
  }
}

static inline float normal_cdf(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * abs(d));
  float p = k * (0.31938153f +
                 k * (-0.35656378f + k * (1.78147794f + k * (-1.82125598f + k * 1.33027443f))));
  float tail = 0.39894228f * exp(-0.5f * d * d) * p;
  return d > 0.0f ? 1.0f - tail : tail;
}

export void call_price(const uniform float spot[], const uniform float strike[],
                       const uniform float years[], uniform float price[], uniform int n) {
  foreach (i = 0 ... n) {
    float spread = 0.3f * sqrt(years[i]);
    float d = (log(spot[i] / strike[i]) + 0.065f * years[i]) / spread;
    price[i] =
        spot[i] * normal_cdf(d) - strike[i] * exp(-0.02f * years[i]) * normal_cdf(d - spread);
  }
}

export void diffuse(const uniform float a[], uniform float b[], uniform int n, uniform int y) {
  const uniform float* uniform row = a + y * n;
  const uniform float* uniform above = a + max(y - 1, 0) * n;
  const uniform float* uniform below = a + min(y + 1, n - 1) * n;
  uniform float* uniform out = b + y * n;
  out[0] = 0.2f * (row[0] + above[0] + below[0] + row[0] + row[1]);
  foreach (x = 1 ... n - 1) {
    out[x] = 0.2f * (row[x] + above[x] + below[x] + row[x - 1] + row[x + 1]);
  }
  out[n - 1] = 0.2f * (row[n - 1] + above[n - 1] + below[n - 1] + row[n - 2] + row[n - 1]);
}

static inline int agreeing(word c, word n, word s, word w, word e) {
  return (c == n ? 1 : 0) + (c == s ? 1 : 0) + (c == w ? 1 : 0) + (c == e ? 1 : 0);
}

// A lane takes one replica of one site, so a row is 4n words and its neighbours lie 4 apart.
static inline void potts_run(const uniform word spins[], const uniform word seeds[], uniform int n,
                             uniform int sweep, uniform word new_spins[], uniform word new_seeds[],
                             uniform int y, uniform int first, uniform int end, uniform int west,
                             uniform int east) {
  uniform int row = 4 * n * y;
  uniform int above = 4 * n * ((y + n - 1) % n);
  uniform int below = 4 * n * ((y + 1) % n);
  foreach (i = first ... end) {
    word r = seeds[row + i];
    r ^= r << 13;
    r ^= r >> 17;
    r ^= r << 5;
    word c = spins[row + i];
    word north = spins[above + i];
    word south = spins[below + i];
    word w = spins[row + west + i];
    word e = spins[row + east + i];
    word proposed = r & 7;
    int cost = agreeing(c, north, south, w, e) - agreeing(proposed, north, south, w, e);
    bool is_active = (((i >> 2) + y + sweep) & 1) != 0;
    bool accepts = or(cost <= 0, (r >> 8) < (0x1000000u >> ((2 * cost) & 31)));
    new_spins[row + i] = select(and(is_active, accepts), (int)proposed, (int)c);
    new_seeds[row + i] = r;
  }
}

export void potts_step(const uniform word spins[], const uniform word seeds[], uniform int n,
                       uniform int sweep, uniform word new_spins[], uniform word new_seeds[],
                       uniform int y) {
  uniform int last = 4 * (n - 1);
  potts_run(spins, seeds, n, sweep, new_spins, new_seeds, y, 0, 4, last, 4);
  potts_run(spins, seeds, n, sweep, new_spins, new_seeds, y, 4, last, -4, 4);
  potts_run(spins, seeds, n, sweep, new_spins, new_seeds, y, last, last + 4, -4, -last);
}

export void matmul(const uniform float a[], const uniform float b[], uniform int n,
                   uniform float c[], uniform int y) {
  foreach (x = 0 ... n) {
    float sum = 0.0f;
    for (uniform int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
  }
}

export void mandelbrot(uniform float pitch, uniform int count[], uniform int n, uniform int row) {
  uniform float cy = row * pitch - 1.5f;
  foreach (column = 0 ... n) {
    float cx = column * pitch - 2.0f;
    float x = 0.0f;
    float y = 0.0f;
    int i = 0;
    for (; i < 256; i++) {
      if (x * x + y * y > 4.0f) break;
      float next_x = x * x - y * y + cx;
      float next_y = 2.0f * x * y + cy;
      unmasked {
        x = next_x;
        y = next_y;
      }
    }
    count[row * n + column] = i;
  }
}
