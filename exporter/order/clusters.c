#include "exporter/order/clusters.h"

#include "core/base/array.h"

#define END UINT32_MAX

enum {
	MAX_CLUSTER_SIZE = 1 << 20, /* no cache gains from a longer chain */
	MAX_DILUTION = 8,	    /* a callee may lower its caller's density by this factor */
	MAX_CALLERS = 10, /* with under a tenth of the calls, no caller is the likely one */
};

/* Each node begins as a cluster of its own. The other members count only in a cluster's first. */
struct cluster {
	uint32_t leader; /* leads to the first node of its cluster */
	uint32_t next, last;
	uint64_t size;
	double work;
};

static double density(const struct cluster *cluster)
{
	return cluster->work / (double)cluster->size;
}

static int densest_first(const void *left, const void *right, void *data)
{
	const struct cluster *clusters = data;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return COMPARE(density(&clusters[b]), density(&clusters[a])) ?: COMPARE(a, b);
}

static uint32_t leader_of(struct cluster *clusters, uint32_t node)
{
	while (clusters[node].leader != node)
		node = clusters[node].leader = clusters[clusters[node].leader].leader;
	return node;
}

/* `node` still leads its cluster, because only this call puts it behind another. */
static void follow_caller(struct cluster *clusters, uint32_t node, uint32_t caller)
{
	uint32_t leader = leader_of(clusters, caller);
	struct cluster *front = &clusters[leader], *back = &clusters[node];
	struct cluster joined = {leader, front->next, back->last, front->size + back->size,
				 front->work + back->work};
	if (leader == node || joined.size > MAX_CLUSTER_SIZE ||
	    density(&joined) * MAX_DILUTION < density(front))
		return;
	uint32_t seam = front->last;
	*front = joined;
	clusters[seam].next = node;
	back->leader = leader;
}

GArray *clusters_order(const GArray *nodes)
{
	g_autofree struct cluster *clusters = g_new(struct cluster, nodes->len);
	g_autoptr(GArray) ranking = ARRAY_OF(uint32_t);
	for (uint32_t i = 0; i < nodes->len; i++) {
		const struct call_node *node = &g_array_index(nodes, struct call_node, i);
		clusters[i] = (struct cluster){i, END, i, node->size, node->work};
		g_array_append_val(ranking, i);
	}
	g_array_sort_with_data(ranking, densest_first, clusters);
	ARRAY_FOREACH(const uint32_t, index, ranking) {
		const struct call_node *node = &g_array_index(nodes, struct call_node, *index);
		if (node->calls_from_caller > node->calls / MAX_CALLERS)
			follow_caller(clusters, *index, node->caller);
	}

	g_array_sort_with_data(ranking, densest_first, clusters);
	GArray *order = ARRAY_OF(uint32_t);
	ARRAY_FOREACH(const uint32_t, index, ranking)
		if (clusters[*index].leader == *index)
			for (uint32_t node = *index; node != END; node = clusters[node].next)
				g_array_append_val(order, node);
	return order;
}
