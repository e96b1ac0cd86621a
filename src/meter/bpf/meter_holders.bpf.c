/*
 * Who holds perf events. The kernel lets an event on a CPU starve a task's events without a sign
 * to either owner, so the only way to know is to look through every process's open files.
 */
#include "meter/bpf/shared.h"

#include <linux/bpf.h>
#include <linux/magic.h>
#include <linux/perf_event.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct super_block {
    unsigned long s_magic;
};
struct qstr {
    const unsigned char *name;
};
struct dentry {
    struct qstr d_name;
    struct super_block *d_sb;
};
struct path {
    struct dentry *dentry;
};
struct file {
    struct path f_path;
    void *private_data;
};
struct task_struct {
    int tgid;
    char comm[16];
};
struct pmu {
    int type;
    int task_ctx_nr;
};
struct perf_event {
    struct pmu *pmu;
    int cpu;
};
struct seq_file;
struct bpf_iter_meta {
    struct seq_file *seq;
};
struct bpf_iter__task_file {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
    struct file *file;
};
#pragma clang attribute pop

enum {
    HARDWARE_CONTEXT = 0 /* perf_hw_context, which only the cores' own PMUs have. */
};

__u64 changes;

static __always_inline int is_perf_event(struct file *file)
{
    static const char wanted[] = "[perf_event]";
    struct dentry *entry = file->f_path.dentry;
    if (entry->d_sb->s_magic != ANON_INODE_FS_MAGIC)
        return 0;
    char name[sizeof(wanted)];
    bpf_probe_read_kernel(name, sizeof(name), BPF_CORE_READ(entry, d_name.name));
    for (int i = 0; i < sizeof(wanted); i++) {
        if (name[i] != wanted[i])
            return 0;
    }
    return 1;
}

SEC("iter/task_file")
int list_holders(struct bpf_iter__task_file *context)
{
    struct task_struct *task = context->task;
    struct file *file = context->file;
    if (!task || !file || !is_perf_event(file) || task->tgid == bpf_get_current_pid_tgid() >> 32)
        return 0;

    struct perf_event *event = BPF_CORE_READ(file, private_data);
    struct holder holder = {
        .pid = task->tgid,
        .cpu = BPF_CORE_READ(event, cpu),
        .pmu_type = BPF_CORE_READ(event, pmu, type),
        .on_core = BPF_CORE_READ(event, pmu, task_ctx_nr) == HARDWARE_CONTEXT,
    };
    if (!holder.on_core && holder.pmu_type < PERF_TYPE_MAX)
        return 0;

    BPF_CORE_READ_STR_INTO(&holder.name, task, comm);
    bpf_seq_write(context->meta->seq, &holder, sizeof(holder));
    return 0;
}

SEC("kprobe")
int note_change(void *registers)
{
    __sync_fetch_and_add(&changes, 1);
    return 0;
}
