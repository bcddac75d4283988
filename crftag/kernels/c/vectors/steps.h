/* ../../reference/vectors.py specifies each function. All vectors have `size` elements. */
#pragma once

#include <stdint.h>

double dot(int64_t size, const float *a, const float *b);
double combine(int64_t size, float *out, const float *a, float factor, const float *b,
               const float *against);
void penalize(int64_t size, float *gradient, const float *weights, float l2, const float *trainable,
              double *magnitudes, double *squares);
void pseudo_gradient(int64_t size, float *out, const float *gradient, const float *weights,
                     float l1);
double step_in_orthant(int64_t size, float *out, const float *weights, float step,
                       const float *direction, const float *slope);
void shrink(int64_t size, float *weights, const float *rates, float amount);
void truncate_weights(int64_t size, float *weights, const float *rates, float owed, float *paid);
