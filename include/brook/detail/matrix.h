// The host's view of the matrices of <freshet/std/matrix.br>, with the same braces, operators and
// functions. Results may differ from a kernel's in their last bits.
#ifndef FRESHET_BROOK_DETAIL_MATRIX_H
#define FRESHET_BROOK_DETAIL_MATRIX_H

#include <cmath>
#include <utility>

#include "../VectorDataType.h"

namespace brook {
namespace detail {

// Made from rows, from an array of rows, or from numbers row by row. Missing numbers are zero.
template <class Real, unsigned N>
struct Rows;

template <class Real>
struct Rows<Real, 2> {
  using Row = VectorOf<Real, 2>;
  Row row[2];

  Rows() = default;
  constexpr Rows(Row a, Row b) : row{a, b} {}
  constexpr Rows(const Row (&rows)[2]) : row{rows[0], rows[1]} {}
  constexpr Rows(Real xx, Real xy, Real yx = 0, Real yy = 0) : row{{xx, xy}, {yx, yy}} {}
};

template <class Real>
struct Rows<Real, 3> {
  using Row = VectorOf<Real, 3>;
  Row row[3];

  Rows() = default;
  constexpr Rows(Row a, Row b, Row c = Row()) : row{a, b, c} {}
  constexpr Rows(const Row (&rows)[3]) : row{rows[0], rows[1], rows[2]} {}
  constexpr Rows(Real xx, Real xy, Real xz = 0, Real yx = 0, Real yy = 0, Real yz = 0, Real zx = 0,
                 Real zy = 0, Real zz = 0)
      : row{{xx, xy, xz}, {yx, yy, yz}, {zx, zy, zz}} {}
};

template <class Real>
struct Rows<Real, 4> {
  using Row = VectorOf<Real, 4>;
  Row row[4];

  Rows() = default;
  constexpr Rows(Row a, Row b, Row c = Row(), Row d = Row()) : row{a, b, c, d} {}
  constexpr Rows(const Row (&rows)[4]) : row{rows[0], rows[1], rows[2], rows[3]} {}
  constexpr Rows(Real xx, Real xy, Real xz = 0, Real xw = 0, Real yx = 0, Real yy = 0, Real yz = 0,
                 Real yw = 0, Real zx = 0, Real zy = 0, Real zz = 0, Real zw = 0, Real wx = 0,
                 Real wy = 0, Real wz = 0, Real ww = 0)
      : row{{xx, xy, xz, xw}, {yx, yy, yz, yw}, {zx, zy, zz, zw}, {wx, wy, wz, ww}} {}
};

// Only a call with a matrix finds the friends, so they take no name from a program.
template <class Real, unsigned N>
struct Matrix : Rows<Real, N> {
  using Row = VectorOf<Real, N>;
  using Rows<Real, N>::Rows;

  Row& operator[](size_t i) { return this->row[i]; }
  const Row& operator[](size_t i) const { return this->row[i]; }

  // The matrix whose element in row i and column j is element(i, j).
  template <class Element>
  static Matrix of(Element element) {
    Matrix made;
    for (unsigned i = 0; i < N; i++) {
      for (unsigned j = 0; j < N; j++) made[i][j] = element(i, j);
    }
    return made;
  }

  friend Matrix operator+(const Matrix& a, const Matrix& b) {
    return of([&](unsigned i, unsigned j) { return a[i][j] + b[i][j]; });
  }
  friend Matrix operator-(const Matrix& a, const Matrix& b) { return a + -b; }
  friend Matrix operator-(const Matrix& a) { return a * Real(-1); }
  friend Matrix operator*(const Matrix& a, Real s) {
    return of([&](unsigned i, unsigned j) { return a[i][j] * s; });
  }
  friend Matrix operator*(Real s, const Matrix& a) { return a * s; }
  friend Matrix operator/(const Matrix& a, Real s) {
    return of([&](unsigned i, unsigned j) { return a[i][j] / s; });
  }
  friend Row operator*(const Row& v, const Matrix& a) { return transpose(a) * v; }
  friend Row operator*(const Matrix& a, const Row& v) {
    Row product;
    for (unsigned i = 0; i < N; i++) {
      for (unsigned j = 0; j < N; j++) product[i] += a[i][j] * v[j];
    }
    return product;
  }
  friend Matrix operator*(Matrix a, const Matrix& b) {
    for (Row& each : a.row) each = each * b;
    return a;
  }
  friend bool operator==(const Matrix& a, const Matrix& b) {
    bool is_same = true;
    for (unsigned i = 0; i < N; i++) is_same &= a[i] == b[i];
    return is_same;
  }
  friend bool operator!=(const Matrix& a, const Matrix& b) { return !(a == b); }
  friend Matrix& operator+=(Matrix& a, const Matrix& b) { return a = a + b; }
  friend Matrix& operator-=(Matrix& a, const Matrix& b) { return a = a - b; }
  friend Matrix& operator*=(Matrix& a, const Matrix& b) { return a = a * b; }
  friend Matrix& operator*=(Matrix& a, Real s) { return a = a * s; }
  friend Matrix& operator/=(Matrix& a, Real s) { return a = a / s; }

  friend Matrix transpose(const Matrix& a) {
    return of([&](unsigned i, unsigned j) { return a[j][i]; });
  }
  friend Row column(const Matrix& a, size_t j) { return transpose(a)[j]; }
  friend Row diagonal(const Matrix& a) {
    Row made;
    for (unsigned i = 0; i < N; i++) made[i] = a[i][i];
    return made;
  }
  friend Real trace(const Matrix& a) {
    Real sum = 0;
    for (unsigned i = 0; i < N; i++) sum += a[i][i];
    return sum;
  }
  friend Real determinant(const Matrix& a) { return a.minor_from(0, 0); }

  // Gaussian elimination with partial pivoting.
  friend Matrix solve(Matrix a, Matrix b) {
    for (unsigned i = 0; i < N; i++) {
      for (unsigned j = i + 1; j < N; j++) {
        if (std::abs(a[j][i]) <= std::abs(a[i][i])) continue;
        std::swap(a[i], a[j]);
        std::swap(b[i], b[j]);
      }
      for (unsigned j = i + 1; j < N; j++) {
        const Real factor = a[j][i] / a[i][i];
        a.subtract_row(j, factor, i);
        b.subtract_row(j, factor, i);
      }
    }
    for (unsigned i = N; i-- > 0;) {
      for (unsigned j = i + 1; j < N; j++) b.subtract_row(i, a[i][j], j);
      for (unsigned k = 0; k < N; k++) b[i][k] /= a[i][i];
    }
    return b;
  }
  friend Row solve(const Matrix& a, const Row& v) {
    return column(solve(a, of([&](unsigned i, unsigned /*j*/) { return v[i]; })), 0);
  }
  friend Matrix inverse(const Matrix& a) {
    return solve(a, of([](unsigned i, unsigned j) { return Real(i == j); }));
  }

 private:
  void subtract_row(unsigned from, Real times, unsigned other) {
    for (unsigned k = 0; k < N; k++) (*this)[from][k] -= times * (*this)[other][k];
  }

  // The determinant of the rows from `first` on, without the columns whose bits are in `struck`.
  Real minor_from(unsigned first, unsigned struck) const {
    if (first >= N) return 1;
    Real sum = 0;
    Real sign = 1;
    for (unsigned j = 0; j < N; j++) {
      if ((struck >> j & 1U) != 0) continue;
      sum += sign * (*this)[first][j] * minor_from(first + 1, struck | 1U << j);
      sign = -sign;
    }
    return sum;
  }
};

template <class Real, unsigned N>
Matrix<Real, N> diagonal(const Vector<Real, N>& v) {
  return Matrix<Real, N>::of([&](unsigned i, unsigned j) { return i == j ? v[i] : Real(0); });
}

template <class Real, unsigned N>
Matrix<Real, N> outer(const Vector<Real, N>& u, const Vector<Real, N>& v) {
  return Matrix<Real, N>::of([&](unsigned i, unsigned j) { return u[i] * v[j]; });
}

// For <freshet/files.h>.
template <class Real, unsigned N, class Field>
void freshet_fields(Matrix<Real, N>& value, Field& field) {
  field("row", value.row);
}

}  // namespace detail
}  // namespace brook

#endif
