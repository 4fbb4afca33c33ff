#include "capture/perf/order.h"

/* Some recordings mark no rounds, and memory must stay flat for those too. */
enum { ROUND_SIZE_LIMIT = 256 * MIB };

struct waiting_record {
    uint64_t time;
    struct perf_record record; /* its bytes move while the round grows */
    size_t start;
    unsigned round;
};

static bool visit_until(struct perf_order *order, uint64_t time, struct error *error)
{
    VECTOR_SORT_BY_KEY(&order->waiting);
    struct waiting_record *waiting = order->waiting.items;
    size_t count = count_at_or_below(waiting, order->waiting.count, sizeof(*waiting), time);
    for (size_t i = 0; i < count; i++) {
        waiting[i].record.body.bytes.data =
            (const uint8_t *)order->rounds[waiting[i].round].items + waiting[i].start;
        if (!order->visit(order->context, &waiting[i].record, error)) {
            order->waiting.count = 0;
            return false;
        }
    }
    order->waiting.count -= count;
    if (count > 0) {
        memmove(waiting, waiting + count, order->waiting.count * sizeof(*waiting));
    }
    return true;
}

bool perf_order_end_round(struct perf_order *order, struct error *error)
{
    bool ok = visit_until(order, order->newest_of_last_round, error);
    order->newest_of_last_round = order->newest;
    order->round ^= 1;
    order->rounds[order->round].count = 0;
    return ok;
}

bool perf_order_add(struct perf_order *order, const struct perf_record *record, struct error *error)
{
    uint64_t time = record->time;
    if (time == 0 || time == UINT64_MAX) {
        return order->visit(order->context, record, error);
    }
    struct buffer *round = &order->rounds[order->round];
    VECTOR_PUSH(&order->waiting,
                (struct waiting_record){time, *record, round->count, order->round});
    buffer_append(round, record->body.bytes.data, record->body.bytes.size);
    order->newest = max_u64(order->newest, time);
    return round->count + order->waiting.count * sizeof(struct waiting_record) < ROUND_SIZE_LIMIT ||
           perf_order_end_round(order, error);
}

bool perf_order_drain(struct perf_order *order, struct error *error)
{
    return visit_until(order, UINT64_MAX, error);
}

void perf_order_deinit(struct perf_order *order)
{
    VECTOR_DEINIT(&order->waiting);
    buffer_deinit(&order->rounds[0]);
    buffer_deinit(&order->rounds[1]);
}
