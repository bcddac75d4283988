/* The N best paths, by Lawler's partition.
 *
 * Any path other than a known one shares its labels after some position t, and has another label j
 * at t. The best such path reaches (t, j) as Viterbi would, so one forward pass prices all these
 * branches. The best branch of all is the next path, and branches in turn at positions before its
 * t. Each path after the first thus costs O(T L). */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "paths.h"

typedef struct {
    double score;
    int64_t parent, position;
    int32_t label;
} Branch;

/* A heap of the `wanted` best branches, and some worse ones that have yet to be cleared out. */
typedef struct {
    Branch *heap;
    int64_t size, wanted;
    double floor;
} Branches;

typedef struct {
    const Lattice *lattice;
    int64_t first, length;
    double *reach; /* (T, L) the best score of a path up to label j at t, with that label's score */
    float *largest; /* (L) each label's largest bigram */
    Branches branches;
} Search;

static int precedes(const Branch *a, const Branch *b) {
    if (a->score != b->score)
        return a->score > b->score;
    if (a->parent != b->parent)
        return a->parent < b->parent;
    return a->position != b->position ? a->position > b->position : a->label < b->label;
}

static int compare(const void *a, const void *b) {
    return precedes(b, a) - precedes(a, b);
}

static void push(Branches *branches, Branch branch) {
    Branch *heap = branches->heap;
    if (branches->size >= 2 * branches->wanted) {
        qsort(heap, branches->size, sizeof *heap, compare); /* a sorted array is a heap */
        branches->size = branches->wanted;
        branches->floor = heap[branches->size - 1].score;
    }
    int64_t at = branches->size++;
    for (; at && precedes(&branch, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = branch;
}

static Branch pop(Branches *branches) {
    Branch *heap = branches->heap, top = heap[0], last = heap[--branches->size];
    int64_t at = 0;
    for (int64_t child = 1; child < branches->size; at = child, child = 2 * at + 1) {
        child += child + 1 < branches->size && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    branches->wanted--;
    return top;
}

static double state(const Search *search, int64_t t, int64_t label) {
    return search->lattice->scores[(search->first + t) * search->lattice->stride + label];
}

/* reach_t(j) = max(reach_t(j), from + edge(i, j)) for every j. */
static void relax(const Search *search, int64_t t, int64_t i, double from, double *restrict row) {
    const Lattice *lattice = search->lattice;
    const float *bigrams = lattice->bigrams + i * lattice->stride;
    int64_t labels = lattice->labels;
    if (lattice->transition_offsets)
        for (int64_t j = 0; j < labels; j++)
            row[j] = fmax(row[j], from + edge(lattice, search->first + t, i, j));
    else
        for (int64_t j = 0; j < labels; j++) {
            double score = from + bigrams[j];
            row[j] = score > row[j] ? score : row[j];
        }
}

/* Start from the best label at t - 1, and pass over those that even their largest bigram would not
 * lift above the worst of what it reaches. With hundreds of labels, that is nearly all. */
static void step(const Search *search, int64_t t, const double *before, double *row) {
    int64_t labels = search->lattice->labels, best = 0;
    for (int64_t j = 0; j < labels; j++) {
        row[j] = -INFINITY;
        best = before[j] > before[best] ? j : best;
    }
    relax(search, t, best, before[best], row);
    double worst = search->lattice->transition_offsets ? -INFINITY : INFINITY;
    for (int64_t j = 0; j < labels; j++)
        worst = row[j] < worst ? row[j] : worst;
    for (int64_t i = 0; i < labels; i++)
        if (i != best && before[i] + search->largest[i] > worst)
            relax(search, t, i, before[i], row);
}

static void forward(Search *search) {
    int64_t labels = search->lattice->labels;
    for (int64_t j = 0; j < labels; j++)
        search->reach[j] = search->lattice->start[j] + state(search, 0, j);
    for (int64_t t = 1; t < search->length; t++) {
        double *row = search->reach + t * labels;
        step(search, t, row - labels, row);
        for (int64_t j = 0; j < labels; j++)
            row[j] += state(search, t, j);
    }
}

static void find_largest(const Lattice *lattice, float *largest) {
    for (int64_t i = 0; i < lattice->labels; i++) {
        const float *row = lattice->bigrams + i * lattice->stride;
        largest[i] = -INFINITY;
        for (int64_t j = 0; j < lattice->labels; j++)
            largest[i] = row[j] > largest[i] ? row[j] : largest[i];
    }
}

/* The score of the step from a label at t onto the rest of a path. */
static double onto(const Search *search, int64_t t, int64_t label, const int32_t *path) {
    if (t + 1 == search->length)
        return search->lattice->end[label];
    return edge(search->lattice, search->first + t + 1, label, path[t + 1]);
}

/* Offer every way to leave a path at a position before `limit`. */
static void branch_from(Search *search, const int32_t *path, int64_t rank, int64_t limit) {
    int64_t labels = search->lattice->labels;
    double rest = 0; /* the path's score from its label at t + 1 on */
    for (int64_t t = search->length - 1; t >= 0; t--) {
        for (int32_t j = 0; t < limit && j < labels; j++) {
            double score = search->reach[t * labels + j] + onto(search, t, j, path) + rest;
            if (score > search->branches.floor && j != path[t])
                push(&search->branches, (Branch){score, rank, t, j});
        }
        rest += state(search, t, path[t]) + onto(search, t, path[t], path);
    }
}

/* Fill in the best labels before a position. */
static void trace_back(const Search *search, int32_t *path, int64_t position) {
    int64_t labels = search->lattice->labels;
    for (int64_t t = position - 1; t >= 0; t--) {
        double best = -INFINITY;
        for (int32_t i = 0; i < labels; i++) {
            double score = search->reach[t * labels + i] + onto(search, t, i, path);
            if (score > best)
                best = score, path[t] = i;
        }
    }
}

/* Given the first path of a sentence, find the next `count` − 1. */
static void runners_up(Search *search, int64_t count, int32_t *paths, double *scores) {
    forward(search);
    search->branches = (Branches){search->branches.heap, 0, count - 1, -INFINITY};
    int64_t length = search->length, limit = length;
    for (int64_t rank = 1; rank < count; rank++) {
        branch_from(search, paths + (rank - 1) * length, rank - 1, limit);
        if (!search->branches.size)
            return;
        Branch next = pop(&search->branches);
        int32_t *path = paths + rank * length;
        memcpy(path, paths + next.parent * length, length * sizeof *path);
        path[next.position] = next.label;
        trace_back(search, path, next.position);
        scores[rank] = next.score;
        limit = next.position;
    }
}

double path_score(const Lattice *lattice, int64_t sentence, const int32_t *path) {
    int64_t first = lattice->offsets[sentence], length = lattice->offsets[sentence + 1] - first;
    double score = (double)lattice->start[path[0]] + lattice->end[path[length - 1]];
    for (int64_t t = 0; t < length; t++) {
        score += lattice->scores[(first + t) * lattice->stride + path[t]];
        score += t ? edge(lattice, first + t, path[t - 1], path[t]) : 0;
    }
    return score;
}

int best_paths(const Lattice *lattice, const int32_t *best, const int64_t *counts, int32_t *labels,
               double *scores) {
    int64_t longest = 1, most = 1;
    for (int64_t s = 0; s < lattice->sentences; s++) {
        int64_t length = lattice->offsets[s + 1] - lattice->offsets[s];
        longest = length > longest ? length : longest;
        most = counts[s] > most ? counts[s] : most;
    }
    Search search = {.lattice = lattice,
                     .reach = malloc(longest * lattice->labels * sizeof(double)),
                     .largest = malloc(lattice->labels * sizeof(float)),
                     .branches.heap = malloc(2 * most * sizeof(Branch))};
    int status = search.reach && search.largest && search.branches.heap ? 0 : -1;
    if (!status)
        find_largest(lattice, search.largest);
    for (int64_t s = 0; !status && s < lattice->sentences; s++) {
        search.first = lattice->offsets[s];
        search.length = lattice->offsets[s + 1] - search.first;
        memcpy(labels, best + search.first, search.length * sizeof *labels);
        scores[0] = path_score(lattice, s, labels);
        if (counts[s] > 1)
            runners_up(&search, counts[s], labels, scores);
        labels += counts[s] * search.length;
        scores += counts[s];
    }
    free(search.reach);
    free(search.largest);
    free(search.branches.heap);
    return status;
}
