// A batch of products by libxsmm 2, in OpenMP threads, for gemm_cpu.py.

#include <libxsmm.h>

enum { most_products = 32, scratch_bytes = 1 << 17 };

/// A null `first` stands for the thread's scratch matrix.
struct Operand {
  char *first;
  long leading, stride_in_bytes;
};

struct Product {
  long m, n, k, transposed_a, beta;
  struct Operand a, b, c;
};

static char *locate(struct Operand operand, long element, char *scratch) {
  return operand.first ? operand.first + element * operand.stride_in_bytes : scratch;
}

/// For each element, all products in order. Returns 0 if libxsmm has no kernel for one.
int run(const struct Product *products, long count, long batch, long is_double, long prefetch) {
  const libxsmm_datatype type = is_double ? LIBXSMM_DATATYPE_F64 : LIBXSMM_DATATYPE_F32;
  libxsmm_gemmfunction kernels[most_products];
  for (long i = 0; i < count; ++i) {
    const struct Product p = products[i];
    kernels[i] = libxsmm_dispatch_gemm(
        libxsmm_create_gemm_shape(p.m, p.n, p.k, p.a.leading, p.b.leading, p.c.leading, type, type,
                                  type, type),
        (p.beta ? 0 : LIBXSMM_GEMM_FLAG_BETA_0) | (p.transposed_a ? LIBXSMM_GEMM_FLAG_TRANS_A : 0),
        prefetch);
    if (!kernels[i]) return 0;
  }
#pragma omp parallel
  {
    _Alignas(64) char scratch[scratch_bytes];
    libxsmm_gemm_param call = {0};
#pragma omp for schedule(static)
    for (long element = 0; element < batch; ++element) {
      for (long i = 0; i < count; ++i) {
        call.a.primary = locate(products[i].a, element, scratch);
        call.b.primary = locate(products[i].b, element, scratch);
        call.c.primary = locate(products[i].c, element, scratch);
        if (prefetch) {
          call.a.quaternary = call.a.senary = locate(products[i].a, element + 1, scratch);
          call.b.quaternary = call.b.senary = locate(products[i].b, element + 1, scratch);
        }
        kernels[i](&call);
      }
    }
  }
  return 1;
}
