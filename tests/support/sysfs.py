"""Trees for SOJOURN_SYSFS, with the files that Linux gives each kind of machine."""

INTEL_FORMAT = dict(event="config:0-7", umask="config:8-15", edge="config:18", inv="config:23",
                    cmask="config:24-31", offcore_rsp="config1:0-63", ldlat="config1:0-15")
AMD_FORMAT = dict(event="config:0-7,32-35", umask="config:8-15", cmask="config:24-31")
L2CACHE_EVENTS = dict(cycles=0x00, ddr_write=0x22, ddr_read=0x44, snoop_read=0x66, acp_write=0x88,
                      low_range_occur=0x4d, mid_range_occur=0xcf, high_range_occur=0x151)


def pmu(name, number, formats=(), events=(), **files):
    files = {"type": number, **files}
    files.update({f"format/{term}": bits for term, bits in dict(formats).items()})
    files.update({f"events/{event}": terms for event, terms in dict(events).items()})
    return {f"bus/event_source/devices/{name}/{file}": text for file, text in files.items()}


def online(cpus):
    return {"devices/system/cpu/online": cpus}


def intel(model):
    return online("0-3") | pmu("cpu", 4, INTEL_FORMAT, **{"caps/pmu_name": model})


def amd(family):
    alias = f"cpu:type:x86,ven0002fam{family}mod0011:feature:,0000,0001"
    return (online("0-3") | {"devices/system/cpu/modalias": alias}
            | pmu("cpu", 4, AMD_FORMAT, {"cpu-cycles": "event=0x76"})
            | pmu("amd_df", 11, dict(event="config:0-7,32-35,59-60"), cpumask=0))


HYBRID = (online("0-11")
          | pmu("cpu_core", 4, INTEL_FORMAT,
                {"mem-loads": "event=0xcd,umask=0x1,ldlat=3", "slots": "event=0x00,umask=0x4"},
                cpus="0-7", **{"caps/pmu_name": "alderlake_hybrid"})
          | pmu("cpu_atom", 10, INTEL_FORMAT, {"mem-loads": "event=0xd0,umask=0x5,ldlat=3"},
                cpus="8-11"))

UNCORE = online("0-1023") | pmu("uncore_imc_free_running_0", 60, INTEL_FORMAT, cpumask=0)
for number in range(20):
    UNCORE |= pmu(f"uncore_imc_{number}", 20 + number, INTEL_FORMAT,
                  {"cas_count_read": "event=0x04,umask=0x03",
                   "cas_count_read.scale": "6.103515625e-5", "cas_count_read.unit": "MiB",
                   "by_rank": "event=0xb0,umask=?"}, cpumask="0,512")

ARM = (online("0-7")
       | pmu("armv8_pmuv3_0", 8, dict(event="config:0-15", long="config1:0"),
             dict(l1d_cache_refill="event=0x0003", l2d_cache_refill="event=0x0017",
                  mem_access="event=0x0013", stall_backend="event=0x0024"), cpus="0-7")
       | pmu("arm_spe_0", 9, dict(inv_event_filter="config3:0-63"), cpumask="0-7")
       | pmu("smmuv3_pmcg_ff88840", 12, dict(event="config:0-15"), dict(transaction="event=0x1"),
             cpumask=0)
       | pmu("l2cache_counters", 13, dict(event="config:0-9"),
             {name: f"event={code:#04x}" for name, code in L2CACHE_EVENTS.items()}, cpumask="0,4"))


def write(root, files, ending="\n"):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}{ending}")
    return {"SOJOURN_SYSFS": root}
