#include "decoder/coresight/opencsd.h"

#include "core/base/error.h"

/* OpenCSD keeps its trees, handles and error log in unlocked globals. */
static GMutex globals_lock;

enum {
	ANY_TRACE_ID = 1
};

/*
 * OpenCSD 1.3 cannot show us the packets of a decoder named ETE. Its ETMv4 decoder is the same one,
 * and takes ETE when TRCIDR1 holds the version that ETE keeps in TRCDEVARCH.
 */
static uint32_t idr1_with_version(const struct trace_unit *unit)
{
	if (unit->protocol != PROTOCOL_ETE)
		return unit->idr1;
	return (unit->idr1 & ~0xff0) | ETE_ARCH_VERSION << 8 |
	       bit_field(unit->devarch, 19, 16) << 4;
}

static ocsd_err_t create_etm4_decoder(dcd_tree_handle_t tree, const struct trace_unit *unit,
				      uint8_t *id)
{
	/* ARCH_AA64 adds the authenticated branches to ARCH_V8, and takes nothing away. */
	ocsd_etmv4_cfg etm4 = {.reg_idr0 = unit->idr0,
			       .reg_idr1 = idr1_with_version(unit),
			       .reg_idr2 = unit->idr2,
			       .reg_idr8 = unit->idr8,
			       .reg_configr = unit->config,
			       .reg_traceidr = ANY_TRACE_ID,
			       .arch_ver = ARCH_AA64,
			       .core_prof = profile_CortexA};
	/* Left to recover from an error by itself, it can crash. */
	int flags = OCSD_CREATE_FLG_FULL_DECODER | ETE_OPFLG_PKTDEC_SRCADDR_N_ATOMS |
		    OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS;
	return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &etm4, id);
}

static ocsd_err_t create_etm3_decoder(dcd_tree_handle_t tree, const struct trace_unit *unit,
				      uint8_t *id)
{
	ocsd_etmv3_cfg etm3 = {unit->idr1,   unit->config, unit->ccer,
			       ANY_TRACE_ID, ARCH_V7,	   profile_CortexA};
	ocsd_ptm_cfg ptm = {unit->idr1,	  unit->config, unit->ccer,
			    ANY_TRACE_ID, ARCH_V7,	profile_CortexA};
	bool is_ptm = unit->protocol == PROTOCOL_PTM;
	return ocsd_dt_create_decoder(tree, is_ptm ? OCSD_BUILTIN_DCD_PTM : OCSD_BUILTIN_DCD_ETMV3,
				      OCSD_CREATE_FLG_FULL_DECODER, is_ptm ? (void *)&ptm : &etm3,
				      id);
}

static ocsd_err_t set_up(dcd_tree_handle_t tree, const struct trace_unit *unit,
			 const struct opencsd_callbacks *callbacks)
{
	uint8_t id;
	ocsd_err_t status = unit_speaks_etm4(unit) ? create_etm4_decoder(tree, unit, &id)
						   : create_etm3_decoder(tree, unit, &id);
	if (!status && unit_speaks_etm4(unit))
		status = ocsd_dt_attach_packet_callback(tree, id, OCSD_C_API_CB_PKT_MON,
							callbacks->etm4_packet, callbacks->self);
	return status ?: ocsd_dt_set_gen_elem_outfn(tree, callbacks->element, callbacks->self) ?:
		       ocsd_dt_add_callback_mem_acc(tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
						    callbacks->read_code, callbacks->self);
}

dcd_tree_handle_t opencsd_new(const struct trace_unit *unit,
			      const struct opencsd_callbacks *callbacks, GError **error)
{
	static bool log_is_off;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&globals_lock);
	if (!log_is_off)
		log_is_off = !ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, false);
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	ocsd_err_t status = set_up(tree, unit, callbacks);
	if (!status)
		return tree;
	ocsd_destroy_dcd_tree(tree);
	char reason[256];
	ocsd_err_str(status, reason, sizeof(reason));
	(void)fail(error, ERROR_UNSUPPORTED,
		   "OpenCSD refuses the trace unit of CPU %d (%s); record instruction trace only",
		   unit->cpu, g_strstrip(reason));
	return NULL;
}

void opencsd_free(dcd_tree_handle_t tree)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&globals_lock);
	ocsd_destroy_dcd_tree(tree);
}

void opencsd_screen(uint64_t *addressed, const struct trace_unit *unit,
		    const ocsd_etmv4_i_pkt *packet)
{
	switch ((int)packet->type) {
	case ETM4_PKT_I_ATOM_F6 ... 0xff:
		*addressed <<= packet->atom.num;
		break;
	case ETM4_PKT_I_EXCEPT:
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
	case ETM4_PKT_I_Q:
		/* A mispredict looks past these, for an atom. */
		*addressed = *addressed << 1 | (*addressed & 1) | (packet->type == ETM4_PKT_I_Q);
		break;
	case ETM4_PKT_I_ADDR_CTXT_L_32IS0 ... ETM4_PKT_I_ADDR_CTXT_L_64IS1:
	case ETM4_PKT_I_ADDR_MATCH ... ETM4_PKT_I_ADDR_L_64IS1:
		*addressed |= 1;
		break;
	case ETM4_PKT_I_CANCEL_F1 ... ETM4_PKT_I_CANCEL_F3:
		*addressed <<= packet->atom.num;
		*addressed =
			packet->cancel_elements < 64 ? *addressed >> packet->cancel_elements : 1;
		if (!unit_unsupported_feature(unit) ||
		    (packet->type != ETM4_PKT_I_CANCEL_F1 && *addressed & 1))
			((ocsd_etmv4_i_pkt *)packet)->type = ETM4_PKT_I_BAD_SEQUENCE;
		break;
	default:
		break;
	}
}
