// From state scores to the best path, and the probabilities of its spans.

#include "short.h"

static Lattice lattice_of(const Tagger *tagger, const int64_t *offsets, const float *scores) {
    return (Lattice){1, offsets, scores, tagger->model.chain.edges, tagger->model.beam > 0};
}

int choose_path(Tagger *tagger) {
    const Model *model = &tagger->model;
    const int64_t tokens = tagger->tokens, offsets[] = {0, tokens};
    const int64_t stride = model->chain.edges.stride;
    for (int64_t t = 0; t < tokens; t++) {
        const float *scores = tagger->scores + t * model->shape.stride;
        for (int64_t j = 0; j < stride; j++)
            tagger->states[t * stride + j] = scores[model->learnt[j]] + model->mask[j];
    }
    Lattice lattice = lattice_of(tagger, offsets, tagger->states);
    double total = 0;
    if (model->beam &&
        !model->kernels->prune(&lattice, model->beam, tagger->states, tagger->path, &total))
        return NO_MEMORY;
    if (model->bias) {
        for (int64_t t = 0; t < tokens; t++)
            for (int64_t j = 0; j < stride; j++)
                tagger->biased[t * stride + j] = tagger->states[t * stride + j] - model->bias[j];
        lattice.scores = tagger->biased;
    }
    if ((model->bias || !model->beam) &&
        !model->kernels->viterbi(&lattice, tagger->path, &total, tagger->workspace))
        return NO_MEMORY;
    return total > -INFINITY ? DONE : DECLINED;
}

static void list_spans(const Tagger *tagger, Spans *spans) {
    const Model *model = &tagger->model;
    const int32_t *path = tagger->path;
    int64_t count = 0;
    for (int64_t t = 0; t < tagger->tokens; t++) {
        if (model->types[path[t]] < 0)
            continue;
        bool opens = !t || !model->continues[path[t - 1] * model->chain.edges.labels + path[t]];
        if (opens) {
            spans->starts[count] = t;
            spans->types[count++] = model->types[path[t]];
        }
        spans->ends[count - 1] = t + 1;
    }
    spans->count = count;
}

int find_spans(Tagger *tagger) {
    Spans *spans = &tagger->spans_found;
    list_spans(tagger, spans);
    if (!spans->count)
        return DONE;
    const Model *model = &tagger->model;
    const int64_t offsets[] = {0, tagger->tokens};
    const Lattice lattice = lattice_of(tagger, offsets, tagger->states);
    double log_partition;
    const Posterior posterior = {&log_partition, tagger->marginals, model->join_count, model->joins,
                                 tagger->pair_marginals};
    const Chain chain = {tagger->tokens,    lattice.edges.labels, lattice.edges.stride,
                         model->join_count, tagger->marginals,    tagger->pair_marginals,
                         model->joins,      model->types};
    memset(tagger->pair_marginals, 0, tagger->tokens * model->join_count * sizeof(float));
    const bool fine = model->kernels->forward_backward(&lattice, &posterior, tagger->workspace) &&
                      !chain_spans(&chain, spans->count, spans->starts, spans->ends, spans->types,
                                   spans->probabilities);
    return fine ? DONE : NO_MEMORY;
}
