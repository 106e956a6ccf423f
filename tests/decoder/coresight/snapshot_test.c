/* Snapshot folders, as debuggers write them and people edit them. */
#include "tests/programs/app.h"

static void write_snapshot(void)
{
	app();
	etm_begin((struct etm_setup){0});
	struct bytes trace = etm_sink_bytes(0, "sync on start/1 " ROUND);
	write_bytes("trace.bin", trace.data, trace.size);
	write_file("snapshot.ini", "; A comment\n[snapshot]\nversion=1.0\n\n"
				   "[device_list]\ndevice0=cpu.ini\ndevice1=etm.ini\n\n"
				   "[trace]\nmetadata=trace.ini\n");
	write_file("cpu.ini", "[device]\nname=cpu_0\nclass=core\n\n"
			      "[dump1]\nfile=app\naddress=0xaaaa00400000\noffset=0x1000\n");
	write_file("etm.ini", "[device]\nname=ETM_0\nclass=trace_source\ntype=ETM4\n\n"
			      "[regs]\nTRCCONFIGR(0x004)=0x41\nTRCTRACEIDR(0x010)=0x10\n"
			      "TRCIDR0=0x28000ea1\nTRCIDR1=0x4100f403\nTRCIDR2=0x488\n");
	write_file("trace.ini", "[trace_buffers]\nbuffers=buffer0\n\n"
				"[buffer0]\nname=ETB_0\nfile=trace.bin\nformat=coresight\n\n"
				"[source_buffers]\nETM_0=ETB_0\n\n"
				"[core_trace_sources]\ncpu_0=ETM_0\n");
}

static void check_after(const char *edit)
{
	write_snapshot();
	SHELL_OK("%s", edit);
	CHECK_TEXT(CHECK_COUNTS_WITH("\"$PWD\"", ROUNDS(1)), "");
}

TEST(a_snapshot_is_decoded_from_its_dumps)
{
	check_after("true");
}

TEST(a_dump_that_the_trace_contradicts_still_counts)
{
	write_snapshot();
	struct bytes trace = etm_sink_bytes(0, "sync on start/1 " ROUND " start");
	write_bytes("trace.bin", trace.data, trace.size);
	CHECK_CONTAINS(CHECK_COUNTS_WITH("\"$PWD\"", ROUNDS(1)), "does not fit the code");
}

TEST(samples_are_cut_from_a_snapshot)
{
	write_snapshot();
	CHECK_CONTAINS(SHELL_OK("trace2prof branches . --itrace=b"), "/0xaaaa00400008/-/-/-/0/RET");
	CHECK_TEXT(SHELL_OK("trace2prof inject . --itrace=b -o out && perf script -i out -F ip | "
			    "xargs"),
		   "aaaa00400004 aaaa00400020\n");
}

TEST(line_ends_marks_spaces_comments_and_quotes_change_nothing)
{
	check_after("sed -i 's/$/\\r/' *.ini");
	check_after("sed -i '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/' *.ini");
	check_after("sed -i 's/=/ = /; s/^/ /; s/$/ /' *.ini");
	check_after("sed -i 's/=\\(.*\\)/=\"\\1\" ; why/' *.ini");
}

static void check_broken(const char *edit, const char *message)
{
	write_snapshot();
	struct result result = shell("%s && trace2prof export . -o out", edit);
	CHECK_EQUAL(result.status, 1);
	CHECK_CONTAINS(result.err, message);
}

TEST(a_broken_snapshot_names_the_file_at_fault)
{
	check_broken("rm etm.ini", "cannot read etm.ini");
	check_broken("sed -i s/ETM_0/other/ etm.ini", "no device file has the name \"ETM_0\"");
	check_broken("sed -i s/cpu_0/other/ cpu.ini", "no device file has the name \"cpu_0\"");
	check_broken("rm trace.bin", "cannot read trace.bin");
	check_broken("sed -i s,trace.bin,., trace.ini", "cannot read .: it is not a regular file");
	check_broken("mkfifo pipe && sed -i s/etm.ini/pipe/ snapshot.ini", "not a regular file");
	check_broken("rm app", "code is missing: ./app");
	check_broken("echo nonsense >> cpu.ini", "cannot read cpu.ini");
	check_broken("sed -i s/coresight/dstream/ trace.ini", "has the format \"dstream\"");
	check_broken("sed -i s/ETM4/STM/ etm.ini", "holds no instruction trace");
}
