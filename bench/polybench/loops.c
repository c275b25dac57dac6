// The cases as C loops. Sizes are macros and arrays are restrict, so that the compiler knows all.
// Each compilation selects one case.

#define ARRAY(name, first) double name[restrict first]
#define FOR(i, begin, end) for (long i = (begin); i < (end); ++i)

#ifdef gemm
void run(ARRAY(a, m)[p], ARRAY(b, p)[n], ARRAY(c, m)[n]) {
  FOR(i, 0, m) {
    FOR(j, 0, n) c[i][j] *= 1.2;
    FOR(k, 0, p) FOR(j, 0, n) c[i][j] += 1.5 * a[i][k] * b[k][j];
  }
}
#endif

#ifdef mm2
void run(ARRAY(a, m)[p], ARRAY(b, p)[n], ARRAY(c, n)[q], ARRAY(d, m)[q], ARRAY(ab, m)[n]) {
  FOR(i, 0, m) FOR(j, 0, n) {
    ab[i][j] = 0;
    FOR(k, 0, p) ab[i][j] += 1.5 * a[i][k] * b[k][j];
  }
  FOR(i, 0, m) FOR(j, 0, q) {
    d[i][j] *= 1.2;
    FOR(k, 0, n) d[i][j] += ab[i][k] * c[k][j];
  }
}
#endif

#ifdef mm3
#define PRODUCT(c, a, b, rows, columns, depth)        \
  FOR(i, 0, rows) FOR(j, 0, columns) {                \
    c[i][j] = 0;                                      \
    FOR(k, 0, depth) c[i][j] += a[i][k] * b[k][j];    \
  }
void run(ARRAY(a, m)[p], ARRAY(b, p)[n], ARRAY(c, n)[p], ARRAY(d, p)[q], ARRAY(g, m)[q],
         ARRAY(ab, m)[n], ARRAY(cd, n)[q]) {
  PRODUCT(ab, a, b, m, n, p)
  PRODUCT(cd, c, d, n, q, p)
  PRODUCT(g, ab, cd, m, q, n)
}
#endif

#ifdef atax
void run(ARRAY(a, m)[n], ARRAY(x, n), ARRAY(y, n), ARRAY(ax, m)) {
  FOR(j, 0, n) y[j] = 0;
  FOR(i, 0, m) {
    ax[i] = 0;
    FOR(j, 0, n) ax[i] += a[i][j] * x[j];
    FOR(j, 0, n) y[j] += a[i][j] * ax[i];
  }
}
#endif

#ifdef bicg
void run(ARRAY(a, m)[n], ARRAY(x, n), ARRAY(y, m), ARRAY(ax, m), ARRAY(ya, n)) {
  FOR(j, 0, n) ya[j] = 0;
  FOR(i, 0, m) {
    ax[i] = 0;
    FOR(j, 0, n) {
      ax[i] += a[i][j] * x[j];
      ya[j] += y[i] * a[i][j];
    }
  }
}
#endif

#ifdef mvt
void run(ARRAY(a, n)[n], ARRAY(u, n), ARRAY(v, n), ARRAY(x, n), ARRAY(y, n)) {
  FOR(i, 0, n) FOR(j, 0, n) x[i] += a[i][j] * u[j];
  FOR(i, 0, n) FOR(j, 0, n) y[i] += a[j][i] * v[j];
}
#endif

#ifdef gesummv
void run(ARRAY(a, n)[n], ARRAY(b, n)[n], ARRAY(x, n), ARRAY(y, n)) {
  FOR(i, 0, n) {
    double ax = 0;
    double bx = 0;
    FOR(j, 0, n) {
      ax += a[i][j] * x[j];
      bx += b[i][j] * x[j];
    }
    y[i] = 1.5 * ax + 1.2 * bx;
  }
}
#endif

#ifdef gemver
void run(ARRAY(a, n)[n], ARRAY(u1, n), ARRAY(v1, n), ARRAY(u2, n), ARRAY(v2, n), ARRAY(y, n),
         ARRAY(z, n), ARRAY(x, n), ARRAY(w, n)) {
  FOR(i, 0, n) FOR(j, 0, n) a[i][j] = a[i][j] + u1[i] * v1[j] + u2[i] * v2[j];
  FOR(i, 0, n) FOR(j, 0, n) x[i] += 1.2 * a[j][i] * y[j];
  FOR(i, 0, n) x[i] += z[i];
  FOR(i, 0, n) FOR(j, 0, n) w[i] += 1.5 * a[i][j] * x[j];
}
#endif

#ifdef doitgen
void run(ARRAY(a, m)[n][p], ARRAY(c, p)[p], ARRAY(row, p)) {
  FOR(r, 0, m) FOR(q, 0, n) {
    FOR(i, 0, p) {
      row[i] = 0;
      FOR(s, 0, p) row[i] += a[r][q][s] * c[s][i];
    }
    FOR(i, 0, p) a[r][q][i] = row[i];
  }
}
#endif

#ifdef syrk
void run(ARRAY(a, n)[p], ARRAY(c, n)[n]) {
  FOR(i, 0, n) {
    FOR(j, 0, i + 1) c[i][j] *= 1.2;
    FOR(k, 0, p) FOR(j, 0, i + 1) c[i][j] += 1.5 * a[i][k] * a[j][k];
  }
}
#endif

#ifdef syr2k
void run(ARRAY(a, n)[p], ARRAY(b, n)[p], ARRAY(c, n)[n]) {
  FOR(i, 0, n) {
    FOR(j, 0, i + 1) c[i][j] *= 1.2;
    FOR(k, 0, p) FOR(j, 0, i + 1) c[i][j] += 1.5 * (a[j][k] * b[i][k] + b[j][k] * a[i][k]);
  }
}
#endif

#ifdef trmm
void run(ARRAY(a, m)[m], ARRAY(b, m)[n]) {
  FOR(i, 0, m) FOR(j, 0, n) {
    FOR(k, i + 1, m) b[i][j] += a[k][i] * b[k][j];
    b[i][j] *= 1.5;
  }
}
#endif

#ifdef covariance
void run(ARRAY(data, n)[m], ARRAY(cov, m)[m], ARRAY(mean, m)) {
  FOR(j, 0, m) {
    mean[j] = 0;
    FOR(k, 0, n) mean[j] += data[k][j];
    mean[j] /= n;
  }
  FOR(k, 0, n) FOR(j, 0, m) data[k][j] -= mean[j];
  FOR(i, 0, m) FOR(j, i, m) {
    cov[i][j] = 0;
    FOR(k, 0, n) cov[i][j] += data[k][i] * data[k][j];
    cov[i][j] /= n - 1;
    cov[j][i] = cov[i][j];
  }
}
#endif

#ifdef jacobi_2d
#define SWEEP(to, from)              \
  FOR(i, 1, n - 1) FOR(j, 1, n - 1) \
  to[i][j] = 0.2 * (from[i][j] + from[i][j - 1] + from[i][j + 1] + from[i + 1][j] + from[i - 1][j])
void run(ARRAY(a, n)[n], ARRAY(b, n)[n]) {
  FOR(t, 0, steps) {
    SWEEP(b, a);
    SWEEP(a, b);
  }
}
#endif

#ifdef heat_3d
#define SWEEP(to, u)                                                        \
  FOR(i, 1, n - 1) FOR(j, 1, n - 1) FOR(k, 1, n - 1)                        \
  to[i][j][k] = 0.125 * (u[i + 1][j][k] - 2 * u[i][j][k] + u[i - 1][j][k]) + \
                0.125 * (u[i][j + 1][k] - 2 * u[i][j][k] + u[i][j - 1][k]) + \
                0.125 * (u[i][j][k + 1] - 2 * u[i][j][k] + u[i][j][k - 1]) + u[i][j][k]
void run(ARRAY(a, n)[n][n], ARRAY(b, n)[n][n]) {
  FOR(t, 0, steps) {
    SWEEP(b, a);
    SWEEP(a, b);
  }
}
#endif

#ifdef fdtd_2d
void run(ARRAY(ex, m)[n], ARRAY(ey, m)[n], ARRAY(hz, m)[n], ARRAY(source, steps)) {
  FOR(t, 0, steps) {
    FOR(j, 0, n) ey[0][j] = source[t];
    FOR(i, 1, m) FOR(j, 0, n) ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]);
    FOR(i, 0, m) FOR(j, 1, n) ex[i][j] -= 0.5 * (hz[i][j] - hz[i][j - 1]);
    FOR(i, 0, m - 1) FOR(j, 0, n - 1) {
      hz[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
    }
  }
}
#endif

#ifdef seidel_2d
void run(ARRAY(a, n)[n]) {
  FOR(t, 0, steps) FOR(i, 1, n - 1) FOR(j, 1, n - 1) {
    a[i][j] = (a[i - 1][j - 1] + a[i - 1][j] + a[i - 1][j + 1] + a[i][j - 1] + a[i][j] +
               a[i][j + 1] + a[i + 1][j - 1] + a[i + 1][j] + a[i + 1][j + 1]) / 9;
  }
}
#endif

#ifdef trisolv
void run(ARRAY(a, n)[n], ARRAY(b, n), ARRAY(x, n)) {
  FOR(i, 0, n) {
    x[i] = b[i];
    FOR(j, 0, i) x[i] -= a[i][j] * x[j];
    x[i] /= a[i][i];
  }
}
#endif

#ifdef lu
void run(ARRAY(a, n)[n]) {
  FOR(k, 0, n) {
    FOR(i, k + 1, n) a[i][k] /= a[k][k];
    FOR(i, k + 1, n) FOR(j, k + 1, n) a[i][j] -= a[i][k] * a[k][j];
  }
}
#endif

#ifdef floyd_warshall
void run(ARRAY(a, n)[n]) {
  FOR(k, 0, n) FOR(i, 0, n) FOR(j, 0, n) {
    a[i][j] = a[i][j] < a[i][k] + a[k][j] ? a[i][j] : a[i][k] + a[k][j];
  }
}
#endif
