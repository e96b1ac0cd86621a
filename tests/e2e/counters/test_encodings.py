"""What names resolve to, on machines that are described by a sysfs tree."""

import json
import platform
import unittest

from support import SOJOURN, Case, sysfs
from support.terminal import Terminal

RAW = 4


class Encodings(Case):
    def machine(self, files, **variables):
        self.variables = sysfs.write(self.temporary_folder(None), files) | variables

    def encode(self, event):
        result = self.sojourn("list", "--encode", event, "--format", "json", env=self.variables)
        return json.loads(result.stdout)

    def codes(self, event):
        return [(each["pmu"], each["type"], int(each["config"], 16)) for each in self.encode(event)]

    def refused(self, event, says):
        self.assert_refused("list", "--encode", event, says=says, env=self.variables)

    def test_generic_names(self):
        self.machine(sysfs.intel("skylake"))
        self.assertEqual(
            self.codes("CYCLES, branch-misses,cs,r1a8,LLC-store-misses,l1d-miss,mem:0x1000/8:w"),
            [("cpu", 0, 0), ("cpu", 0, 5), ("software", 1, 3), ("cpu", RAW, 0x1a8),
             ("cpu", 3, 0x10102), ("cpu", 3, 0x10000), ("breakpoint", 5, 0)])

    def test_terms_and_modifiers(self):
        self.machine(sysfs.intel("skylake"))
        named, user, both = self.encode(
            "cpu/event=0xb7,umask=1,inv,cmask=2,offcore_rsp=0x10001,name=mine/k,"
            "{cycles,cs:k}:u")
        self.assertEqual((named["event"], named["config"], named["config1"]),
                         ("mine", "0x28001b7", "0x10001"))
        self.assertEqual([(each["exclude_user"], each["exclude_kernel"])
                          for each in (named, user, both)],
                         [(True, False), (False, True), (False, False)])

    def test_hybrid(self):
        self.machine(sysfs.HYBRID)
        self.assertEqual(self.codes("instructions"),
                         [("cpu_atom", 0, 10 << 32 | 1), ("cpu_core", 0, 4 << 32 | 1)])
        self.assertEqual([each["cpus"] for each in self.encode("cycles")],
                         [[8, 9, 10, 11], list(range(8))])
        self.assertEqual(self.codes("cpu_atom/LLC-loads/"), [("cpu_atom", 3, 10 << 32 | 2)])
        self.assertEqual(self.codes("r3c"), [("cpu_atom", 10, 0x3c), ("cpu_core", 4, 0x3c)])
        self.assertEqual(self.codes("mem-loads"), [("cpu_atom", 10, 0x5d0), ("cpu_core", 4, 0x1cd)])
        self.assertEqual(self.codes("slots,l2-misses"),
                         [("cpu_core", 4, 0x400), ("cpu_core", 4, 0x2724)])
        self.assertEqual(self.encode("cpu_core/ldlat=30,mem-loads/")[0]["config1"], "0x1e")

    def test_uncore(self):
        self.machine(sysfs.UNCORE)
        every = [(f"uncore_imc_{number}", 20 + number, 0x304) for number in range(20)]
        for event in ("imc/cas_count_read/", "uncore_imc_*/CAS_COUNT_READ/", "cas_count_read",
                      "uncore_imc/event=4,umask=3/"):
            self.assertEqual(self.codes(event), every, event)
        (one,) = self.encode("imc_1/cas_count_read/")
        self.assertEqual((one["cpus"], one["scale"], one["unit"]), ([0, 512], 2 ** -14, "MiB"))
        self.assertEqual(self.codes("imc_0/by_rank,umask=7/")[0][2], 0x7b0)
        self.refused("imc/by_rank/", "needs a value for umask")

    def test_amd_splits_a_field(self):
        self.machine(sysfs.amd("0019"))
        self.assertEqual(self.codes("cpu/event=0x1c2,umask=3/,amd_df/event=0x3fff/"),
                         [("cpu", RAW, 0x1000003c2), ("amd_df", 11, 0x1800000f000000ff)])
        self.refused("cpu/event=0x1000/", "the field 'event', which has 12 bits")
        self.refused("cpu/config=0x10000000000000000/", "which has 64 bits")

    def test_arm(self):
        self.machine(sysfs.ARM)
        self.assertEqual([code for _, _, code in
                          self.codes("l1d-misses,l2-misses,loads-stores,stall-cycles")],
                         [0x03, 0x17, 0x13, 0x24])
        self.assertEqual(self.codes("smmuv3_pmcg/transaction/"), [("smmuv3_pmcg_ff88840", 12, 1)])
        self.assertEqual(self.encode("arm_spe/inv_event_filter=6/")[0]["config3"], "0x6")

    def test_l2cache(self):
        self.machine(sysfs.ARM)
        for name, code in sysfs.L2CACHE_EVENTS.items():
            (event,) = self.encode(f"l2cache_counters/{name}/")
            self.assertEqual((int(event["config"], 16), event["cpus"]), (code, [0, 4]))
        self.assertEqual(event["meaning"], "tenure group, serial 8, enable bit 10")
        self.refused("l2cache_counters/event=0x12/", "serial number 9")
        self.refused("l2cache_counters/event=0x400/", "which has 10 bits")

    @unittest.skipUnless(platform.machine() == "x86_64", "libpfm4 has x86's models only on x86")
    def test_portable_names_match_libpfm(self):
        skylake = {"l1d-misses": "L1D:REPLACEMENT", "l2-misses": "L2_RQSTS:ALL_DEMAND_MISS",
                   "loads-stores": "MEM_INST_RETIRED:ANY",
                   "stall-cycles": "CYCLE_ACTIVITY:STALLS_TOTAL"}
        zen = {"l2-misses": "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C:IC_FILL_MISS",
               "loads-stores": "LS_DISPATCH:LD_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH",
               "l1d-misses": "REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:CHANGE_TO_X"}
        zen3 = zen | {"l1d-misses": zen["l1d-misses"] + ":LS_RD_BLK_C_S"}
        haswell = {name: skylake[name] for name in ("l1d-misses", "l2-misses")}
        haswell["stall-cycles"] = "CYCLE_ACTIVITY:CYCLES_NO_EXECUTE"
        for model, tree, names in (("hsw", sysfs.intel("haswell"), haswell),
                                   ("skx", sysfs.intel("skylake"), skylake),
                                   ("icx", sysfs.intel("icelake"), skylake),
                                   ("spr", sysfs.intel("sapphire_rapids"), skylake),
                                   ("amd64_fam17h_zen2", sysfs.amd("0017"), zen),
                                   ("amd64_fam19h_zen3", sysfs.amd("0019"), zen3),
                                   ("amd64_fam19h_zen4", sysfs.amd("0019"), zen3)):
            with self.subTest(model):
                self.machine(tree)
                by_sysfs = self.codes(",".join(names))
                self.variables["LIBPFM_FORCE_PMU"] = model
                self.assertEqual(by_sysfs, self.codes(",".join(names)))
                self.assertEqual(by_sysfs, self.codes(",".join(names.values())))

    @unittest.skipUnless(platform.machine() == "x86_64", "libpfm4 has x86's models only on x86")
    def test_fp_instructions_are_those_of_every_width(self):
        for model, widths in (("bdw", (128, 256)), ("skx", (128, 256, 512)),
                              ("spr", (128, 256, 512))):
            self.machine(sysfs.online("0"), LIBPFM_FORCE_PMU=model)
            forms = ["SCALAR"] + [f"{bits}B_PACKED" for bits in widths]
            union = 0
            for _, _, code in self.codes(",".join(
                    f"FP_ARITH_INST_RETIRED:{form}_{kind}"
                    for form in forms for kind in ("SINGLE", "DOUBLE"))):
                union |= code
            self.assertEqual(self.codes("fp-instructions"), [("cpu", RAW, union)])

    def test_a_portable_name_has_no_stand_in(self):
        for tree, name, reason in ((sysfs.intel("haswell"), "fp-instructions", "no event"),
                                   (sysfs.intel("future"), "l2-misses", "no event"),
                                   (sysfs.amd("0019"), "fp-instructions", "integer"),
                                   (sysfs.ARM, "fp-instructions", "no event"),
                                   (sysfs.online("0"), "l1d-misses", "no hardware PMU")):
            self.machine(tree)
            (event,) = self.encode(name)
            self.assertIsNone(event["config"])
            self.assertIn(reason, event["problem"])

    def test_tracepoints(self):
        self.machine({f"kernel/tracing/events/sched/{name}/id": number for name, number in
                      dict(sched_switch=316, sched_wakeup=318, sched_waking=319).items()})
        self.assertEqual(self.codes("sched:sched_switch:k"), [("tracepoint", 2, 316)])
        self.assertEqual(sorted(each["event"] for each in self.encode("sched:*wak*")),
                         ["sched:sched_wakeup", "sched:sched_waking"])
        self.refused("sched:sched_swich", "did you mean 'sched:sched_switch'")

    def test_mistakes(self):
        self.machine(sysfs.ARM)
        for event, says in (("cycels", "did you mean 'cycles'"),
                            ("ddr_raed", "did you mean 'l2cache_counters/ddr_read/'"),
                            ("l2cache_counters/ddr_raed/", "did you mean 'ddr_read'"),
                            ("l2cache_counter/cycles/", "did you mean 'l2cache_counters'"),
                            ("l2cache_counters/evnt=1/", "did you mean 'event'"),
                            ("l2cache_counters/event=x/", "takes a number"),
                            ("cycles,,cs", "column 8: expected an event: cycles,<HERE>,cs"),
                            ("cycles:uz", "cycles:u<HERE>z"), ("cs:z", "cs:<HERE>z"),
                            ("l2cache_counters/cycles", "closing '/'"),
                            ("l2cache_counters/event=/", "expected a value"),
                            ("{cycles,cs", "closing '}'"), ("{cs,{cs}}", "do not nest"),
                            ("cs}", "cs<HERE>}"), ("mem:x", "expected an address"),
                            ("", "expected an event"), ("c" * 300, "at most 255 bytes")):
            with self.subTest(event):
                self.refused(event, says)

    def test_list_shows_encodings_and_reasons(self):
        self.machine(sysfs.ARM)
        listed = json.loads(self.sojourn("list", "--format", "json", env=self.variables).stdout)
        by_name = {each["event"]: each for each in listed}
        self.assertEqual(by_name["l2cache_counters/ddr_read/"]["config"], "0x44")
        self.assertTrue(all(each["opens"] != bool(each["problem"]) for each in listed))
        text = self.sojourn("list", "*/ddr_*", env=self.variables).stdout
        self.assertRegex(text, r"ddr_read/ .* 0x44 .*transaction group, serial 2, enable bit 2")
        self.assertNotIn("cycles", text)
        self.assertIn("context-switches", self.sojourn("list", "cs").stdout)
        self.assertIn("page-faults", self.sojourn("list", "software").stdout)
        self.assert_refused("list", "nothing-like-it", says="no event")

    def test_list_never_shortens_a_name(self):
        self.machine(sysfs.ARM)
        listed = self.sojourn("list", "--format", "json", "*/ddr_*", env=self.variables).stdout
        terminal = Terminal(self, width=40, **self.variables)
        terminal.type(SOJOURN, "list", "*/ddr_*")
        for each in json.loads(listed):
            terminal.wait_for(each["event"])


if __name__ == "__main__":
    unittest.main()
