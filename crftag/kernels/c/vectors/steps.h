/* ../../reference/vectors.py specifies each function. All vectors have `size` elements. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

double dot(int64_t size, const float *a, const float *b);
double multiply(int64_t size, float *out, float factor, const float *a, const float *b,
                const float *against);
double combine(int64_t size, float *out, const float *a, float factor, const float *b,
               const float *against);
void penalize(int64_t size, float *gradient, const float *weights, float l2, const float *trainable,
              double *magnitudes, double *squares);
void pseudo_gradient(int64_t size, float *out, const float *gradient, const float *weights,
                     float l1);
double step_in_orthant(int64_t size, float *out, const float *weights, float step,
                       const float *direction, const float *slope);
void cap(int64_t size, float *diagonal, const float *change, float product);
bool factorize(int64_t size, float *matrix, const float *diagonal);
void solve(int64_t size, const float *factor, float *vector);
void shrink(int64_t size, float *weights, const float *rates, float amount);
void truncate_weights(int64_t size, float *weights, const float *rates, float owed, float *paid);
