/*
 * OpenCSD reports ranges, but does not report two things: the target of a branch after which the
 * trace stops, and that its return stack has gone stale in code it could not read. So in AArch64
 * code without speculation, where packets take effect at once, we also watch them for addresses,
 * and keep only ranges that start where the walk stands.
 */
#include "decoder/coresight/engines.h"

#include "core/base/array.h"
#include "decoder/coresight/opencsd.h"

struct etm_reference {
	const struct etm_session *session;
	GHashTable *trees; /* by unit, made when its first trace arrives */

	const struct trace_unit *unit;
	struct walk *walk;
	bool watches_packets;
	int atoms_without_range; /* of the last packet */
	bool after_context;	 /* the last packet was one, which OpenCSD reports only later */
	bool in_exception;	 /* between an exception packet and its element */
	bool address_is_target;	 /* of that exception */
	uint64_t addressed;	 /* see opencsd_screen */
	size_t offset;		 /* in the chunk, of the latest element's packet */

	/* What it takes to restart OpenCSD in mid-stream. */
	uint64_t history[3];
	uint8_t level;
	bool may_pop; /* the last packet can take a target from the return stack */
	bool inserting;
};

struct etm_reference *etm_reference_new(const struct etm_session *session)
{
	struct etm_reference *reference = g_new0(struct etm_reference, 1);
	reference->session = session;
	reference->trees = g_hash_table_new_full(NULL, NULL, NULL, opencsd_free);
	return reference;
}

void etm_reference_free(void *pointer)
{
	struct etm_reference *reference = pointer;
	g_hash_table_unref(reference->trees);
	g_free(reference);
}

/* One instruction at a time: OpenCSD would cache more, and not notice when the mappings change. */
static uint32_t read_code(const void *self, ocsd_vaddr_t address,
			  G_GNUC_UNUSED ocsd_mem_space_acc_t space, uint32_t wanted, uint8_t *bytes)
{
	size_t available;
	const uint8_t *code =
		walk_peek(((const struct etm_reference *)self)->walk, address, &available);
	size_t size = code ? MIN(MIN(wanted, available), 4) : 0;
	if (size)
		memcpy(bytes, code, size);
	return size;
}

static void watch_address(struct etm_reference *reference, const ocsd_etmv4_i_pkt *packet)
{
	uint64_t address = push_address(reference->history, packet->v_addr.val);
	bool has_context = reference->after_context || packet->type < ETM4_PKT_I_ADDR_MATCH;
	reference->may_pop = reference->in_exception;
	if (has_context && !reference->in_exception)
		walk_anew(reference->walk, address);
	else if (!reference->in_exception || reference->address_is_target)
		walk_to(reference->walk, address);
}

/* OpenCSD skips atoms in silence while it lacks an address or a context. */
static void notice_skipped_atoms(struct etm_reference *reference)
{
	struct walk *walk = reference->walk;
	if (reference->atoms_without_range > 0) {
		if (!walk->format.has_return_stack)
			walk_resolve(walk); /* which finds that an awaited target is missing */
		walk_stop(walk, STOP_SILENCE);
	}
	reference->atoms_without_range = 0;
}

static void watch_packet(struct etm_reference *reference, const ocsd_etmv4_i_pkt *packet)
{
	struct walk *walk = reference->walk;
	notice_skipped_atoms(reference);
	reference->level = packet->context.EL;
	switch ((int)packet->type) {
	case ETM4_PKT_I_ATOM_F6 ... 0xff:
		reference->atoms_without_range = packet->atom.num;
		reference->may_pop = true;
		break;
	case ETM4_PKT_I_ADDR_CTXT_L_32IS0 ... ETM4_PKT_I_ADDR_CTXT_L_64IS1:
	case ETM4_PKT_I_ADDR_MATCH ... ETM4_PKT_I_ADDR_L_64IS1:
		watch_address(reference, packet);
		break;
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
		push_address(reference->history, packet->v_addr.val);
		if (!walk_resolve(walk) || walk->address > packet->v_addr.val)
			walk_to(walk, packet->v_addr.val);
		break;
	case ETM4_PKT_I_EXCEPT:
		reference->in_exception = true;
		reference->address_is_target = packet->exception_info.addr_interp == 2;
		break;
	case ETM4_PKT_I_TRACE_INFO:
		walk->returns.depth = 0;
		walk->lacks_calls = false;
		memset(reference->history, 0, sizeof(reference->history));
		break;
	case ETM4_PKT_I_TIMESTAMP:
		if (reference->session->has_timestamps)
			walk_set_order(walk, packet->ts.timestamp);
		break;
	case ETM4_PKT_I_CCNT_F2 ... ETM4_PKT_I_CCNT_F3 + 15:
		if (unit_counts_cycles(reference->unit))
			walk_add_cycles(walk, packet->cycle_count);
		break;
	case ETM4_PKT_I_TRACE_ON:
		walk_stop(walk, STOP_SILENCE);
		break;
	default:
		break;
	}
}

static void on_packet(const void *self, ocsd_datapath_op_t operation,
		      G_GNUC_UNUSED ocsd_trc_index_t index, const void *pointer,
		      G_GNUC_UNUSED uint32_t size, G_GNUC_UNUSED const uint8_t *bytes)
{
	struct etm_reference *reference = (struct etm_reference *)self;
	const ocsd_etmv4_i_pkt *packet = pointer;
	if (operation == OCSD_OP_DATA)
		opencsd_screen(&reference->addressed, reference->unit, packet);
	if (operation != OCSD_OP_DATA || reference->inserting)
		return;
	reference->may_pop = false;
	bool is_32_bit = packet->pkt_valid.bits.context_valid && !packet->context.SF;
	reference->watches_packets = !unit_unsupported_feature(reference->unit) && !is_32_bit;
	if (packet->type == ETM4_PKT_I_OVERFLOW)
		walk_count_loss(reference->walk, SKIP_OVERFLOW);
	else if (reference->watches_packets)
		watch_packet(reference, packet);
	reference->after_context = packet->type == ETM4_PKT_I_CTXT;
}

static enum flow flow_of(const ocsd_generic_trace_elem *range)
{
	bool links = range->last_i_subtype == OCSD_S_INSTR_BR_LINK;
	if (range->last_i_type == OCSD_INSTR_BR)
		return links ? FLOW_CALL : FLOW_JUMP;
	if (range->last_i_type != OCSD_INSTR_BR_INDIRECT)
		return FLOW_NONE;
	if (range->last_i_subtype == OCSD_S_INSTR_V8_ERET)
		return FLOW_EXCEPTION_RETURN;
	if (range->last_i_subtype == OCSD_S_INSTR_NONE)
		return FLOW_INDIRECT_JUMP;
	return links ? FLOW_INDIRECT_CALL : FLOW_RETURN;
}

/* Whether the walk is now at `address`. */
static bool reach(const struct etm_reference *reference, uint64_t address)
{
	struct walk *walk = reference->walk;
	if (!reference->watches_packets)
		walk_anew(walk, address);
	else if (walk_resolve(walk) && walk->address != address)
		walk_stop(walk, STOP_SILENCE);
	return walk->position == POSITION_KNOWN;
}

/* OpenCSD walks to an exception's address past any branch, though each would have had an atom. */
static bool passes_branch(const struct etm_reference *reference, uint32_t size)
{
	if (!reference->watches_packets || !reference->in_exception)
		return false;
	const struct run *run = walk_look(reference->walk, ONE_NOT_TAKEN);
	const struct block *next =
		run ? block_of(reference->walk->runs.blocks, run_last_edge(run)) : NULL;
	return next && next->flow != FLOW_NONE && next->size <= size;
}

static void on_range(struct etm_reference *reference, const ocsd_generic_trace_elem *range)
{
	struct code_range code = {
		.size = range->en_addr - range->st_addr,
		.isa = range->isa == ocsd_isa_aarch64 ? ISA_A64
		       : range->isa == ocsd_isa_arm   ? ISA_A32
						      : ISA_T32,
		.flow = reference->in_exception ? FLOW_NONE : flow_of(range),
		.taken = range->last_instr_exec,
	};
	reference->atoms_without_range--;
	if (!reach(reference, range->st_addr))
		return;
	if (passes_branch(reference, code.size))
		walk_error(reference->walk, DECODE_MISMATCH);
	else
		walk_range(reference->walk, code);
}

static void on_exception(struct etm_reference *reference, const ocsd_generic_trace_elem *exception)
{
	struct walk *walk = reference->walk;
	if (reference->watches_packets) {
		if (walk_resolve(walk) && exception->excep_ret_addr &&
		    walk->address != exception->en_addr)
			walk_error(walk, DECODE_MISMATCH);
	} else if (walk->position == POSITION_AWAITED && exception->excep_ret_addr) {
		walk_to(walk, exception->en_addr);
	}
	walk_stop(walk, STOP_EXCEPTION);
	reference->in_exception = false;
}

static void on_context(const struct etm_reference *reference, const ocsd_pe_context *context)
{
	struct pe_context ours = {.level = context->el_valid ? context->exception_level : 0,
				  .has_vmid = context->vmid_valid,
				  .has_id = context->ctxt_id_valid,
				  .vmid = context->vmid,
				  .id = context->context_id};
	session_set_context(reference->session, reference->unit, &ours, reference->walk);
}

static void on_lost_sync(struct etm_reference *reference, unsync_info_t reason)
{
	if (reason == UNSYNC_BAD_PACKET)
		walk_error(reference->walk, DECODE_BAD_PACKET);
	else
		walk_stop(reference->walk, reason == UNSYNC_OVERFLOW ? STOP_LOSS : STOP_SILENCE);
	reference->in_exception = false;
}

static void on_trace_on(const struct etm_reference *reference, trace_on_reason_t reason)
{
	if (reason == TRACE_ON_OVERFLOW && !unit_speaks_etm4(reference->unit))
		walk_overflow(reference->walk);
	else if (!reference->watches_packets)
		walk_stop(reference->walk, STOP_SILENCE);
}

static void advance_to(struct etm_reference *reference, size_t offset)
{
	if (offset <= reference->offset)
		return;
	walk_skip(reference->walk, offset - reference->offset);
	reference->offset = offset;
}

static ocsd_datapath_resp_t on_element(const void *self, ocsd_trc_index_t index,
				       G_GNUC_UNUSED uint8_t id,
				       const ocsd_generic_trace_elem *element)
{
	struct etm_reference *reference = (struct etm_reference *)self;
	advance_to(reference, index);
	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		on_range(reference, element);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		if (reach(reference, element->st_addr) && walk_enter(reference->walk))
			walk_stop(reference->walk, STOP_SILENCE);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		on_exception(reference, element);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		on_context(reference, &element->context);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		if (reference->session->has_timestamps && !reference->watches_packets)
			walk_set_order(reference->walk, element->timestamp);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		on_trace_on(reference, element->trace_on_reason);
		session_forget_guest(reference->walk);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
	case OCSD_GEN_TRC_ELEM_EO_TRACE:
		on_lost_sync(reference, element->unsync_eot_info);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		walk_stop(reference->walk, STOP_SILENCE);
		break;
	default:
		break;
	}
	/* An ETMv4 timestamp only says how far the next cycle count has come. */
	bool is_interim = element->elem_type == OCSD_GEN_TRC_ELEM_TIMESTAMP &&
			  unit_speaks_etm4(reference->unit);
	/* OpenCSD holds a count back until the next atom, and drops it if none comes. */
	if (element->has_cc && !is_interim && !reference->watches_packets &&
	    unit_counts_cycles(reference->unit))
		walk_add_cycles(reference->walk, element->cycle_count);
	return OCSD_RESP_CONT;
}

static void signal_tree(dcd_tree_handle_t tree, ocsd_datapath_op_t operation)
{
	uint32_t unused;
	ocsd_dt_process_data(tree, operation, 0, 0, NULL, &unused);
}

/* Gives OpenCSD packets that are not in the trace. */
static void insert(struct etm_reference *reference, dcd_tree_handle_t tree, const uint8_t *packets,
		   size_t size)
{
	uint32_t unused;
	reference->inserting = true;
	ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, size, packets, &unused);
	reference->inserting = false;
}

/*
 * OpenCSD also fails where its return stack runs out, as it does after code that it could not read.
 * The packets are sound there, and the next address is enough to go on.
 */
static void recover(struct etm_reference *reference, dcd_tree_handle_t tree)
{
	bool ran_out = reference->may_pop && reference->walk->format.has_return_stack;
	if (ran_out && reference->in_exception)
		walk_stop(reference->walk, STOP_EXCEPTION);
	else if (ran_out)
		walk_miss_return(reference->walk);
	on_lost_sync(reference, ran_out ? UNSYNC_RESET_DECODER : UNSYNC_BAD_PACKET);
	signal_tree(tree, OCSD_OP_RESET);
	uint8_t packets[MAX_RESTART_SIZE];
	if (ran_out)
		insert(reference, tree, packets,
		       write_restart(packets, reference->history, reference->level));
}

/* Only a context packet makes OpenCSD forget the code that it has read. */
static void change_time(struct etm_reference *reference, dcd_tree_handle_t tree, kernel_time_t time)
{
	uint8_t packet[CONTEXT_SIZE];
	if (reference->watches_packets && time != reference->walk->time)
		insert(reference, tree, packet, write_context(packet, reference->level));
	walk_set_time(reference->walk, time);
}

static void decode_bytes(struct etm_reference *reference, dcd_tree_handle_t tree,
			 const GByteArray *bytes, size_t start, size_t end)
{
	while (start < end) {
		uint32_t used = 0;
		ocsd_datapath_resp_t response = ocsd_dt_process_data(
			tree, OCSD_OP_DATA, start, end - start, bytes->data + start, &used);
		if (OCSD_DATA_RESP_IS_FATAL(response))
			recover(reference, tree);
		start += MAX(used, 1);
	}
}

static dcd_tree_handle_t tree_for(struct etm_reference *reference, const struct trace_unit *unit,
				  GError **error)
{
	dcd_tree_handle_t tree = g_hash_table_lookup(reference->trees, unit);
	if (tree)
		return tree;
	struct opencsd_callbacks callbacks = {reference, on_element, on_packet, read_code};
	tree = opencsd_new(unit, &callbacks, error);
	if (tree)
		g_hash_table_insert(reference->trees, (void *)unit, tree);
	return tree;
}

/* All units are set up alike, so if one is plain, another that OpenCSD refuses must be damaged. */
static bool has_plain_unit(const struct etm_session *session)
{
	ARRAY_FOREACH(struct trace_unit, unit, session->units)
		if (!unit_unsupported_feature(unit))
			return true;
	return false;
}

bool etm_reference_decode(struct etm_reference *reference, const struct chunk *chunk,
			  const GArray *intervals, struct walk *walk, GError **error)
{
	const struct trace_unit *unit = chunk->origin;
	dcd_tree_handle_t tree = tree_for(reference, unit, error);
	if (!tree && has_plain_unit(reference->session)) {
		g_clear_error(error);
		walk->path->stats.loss[LOSS_UNKNOWN_SOURCE] += chunk->bytes->len;
		return true;
	}
	if (!tree)
		return false;
	reference->unit = unit;
	reference->walk = walk;
	reference->watches_packets = reference->after_context = false;
	reference->addressed = reference->offset = 0;
	walk->format = etm_outcome_format(unit);

	size_t start = 0;
	ARRAY_FOREACH(struct etm_interval, interval, intervals) {
		change_time(reference, tree, interval->time);
		decode_bytes(reference, tree, chunk->bytes, start, interval->end);
		if (reference->watches_packets)
			notice_skipped_atoms(reference);
		start = interval->end;
	}
	advance_to(reference, chunk->bytes->len);
	signal_tree(tree, OCSD_OP_EOT);
	signal_tree(tree, OCSD_OP_RESET);
	return true;
}
