/* All the kernels, compiled once for each instruction set. Define KERNELS, NAME and LANES first. */
#include "decoding.h"
#include "learning.h"

const Kernels KERNELS = {
    NAME,          state_scores,   add_sums,     viterbi, prune,   forward_backward,
    new_workspace, free_workspace, add_gradient, descend, correct,
};
