/*
 * Where HotSpot keeps things. It publishes that in the tables gHotSpotVMStructs and
 * gHotSpotVMTypes, for debuggers such as its own `jhsdb`. What they leave unsaid goes by version.
 */
#pragma once

#include "stacks/space.h"

enum {
    OLDEST_JVM = 11,
    NEWEST_JVM = 25,
};

/*
 * Identifier; the first and last versions that must have it; and the names that it has had. The
 * value of "Type::field" is its offset, or its address if it is static; of "Type" its size; and of
 * "-XX:Option" the option's address.
 */
#define JVM_FACTS(X)                                                                         \
    X(VERSION, 0, 99, "Abstract_VM_Version::_vm_major_version")                              \
    X(FLAGS, 0, 99, "JVMFlag::flags")                                                        \
    X(FLAG_COUNT, 0, 99, "JVMFlag::numFlags")                                                \
    X(FLAG_BYTES, 0, 99, "JVMFlag")                                                          \
    X(FLAG_NAME, 0, 99, "JVMFlag::_name")                                                    \
    X(FLAG_ADDRESS, 0, 99, "JVMFlag::_addr")                                                 \
    X(HEAPS, 0, 99, "CodeCache::_heaps")                                                     \
    X(LIST_LENGTH, 0, 99, "GrowableArrayBase::_len", "GenericGrowableArray::_len")           \
    X(LIST_DATA, 0, 99, "GrowableArray<int>::_data")                                         \
    X(HEAP_MEMORY, 0, 99, "CodeHeap::_memory")                                               \
    X(HEAP_MAP, 0, 99, "CodeHeap::_segmap")                                                  \
    X(HEAP_SHIFT, 0, 99, "CodeHeap::_log2_segment_size")                                     \
    X(SPACE_LOW, 0, 99, "VirtualSpace::_low_boundary")                                       \
    X(SPACE_HIGH, 0, 99, "VirtualSpace::_high_boundary")                                     \
    X(BLOCK_BYTES, 0, 99, "HeapBlock")                                                       \
    X(BLOCK_USED, 0, 99, "HeapBlock::Header::_used")                                         \
    X(INTERPRETER, 0, 99, "AbstractInterpreter::_code")                                      \
    X(QUEUE_START, 0, 99, "StubQueue::_stub_buffer")                                         \
    X(QUEUE_BYTES, 0, 99, "StubQueue::_buffer_limit")                                        \
    X(CALL_STUB_RETURN, 0, 99, "StubRoutines::_call_stub_return_address")                    \
    X(BLOB_NAME, 0, 99, "CodeBlob::_name")                                                   \
    X(BLOB_FRAME_WORDS, 0, 99, "CodeBlob::_frame_size")                                      \
    X(BLOB_FRAME_COMPLETE, 0, 99, "CodeBlob::_frame_complete_offset")                        \
    X(BLOB_CODE, 0, 22, "CodeBlob::_code_begin")                                             \
    X(BLOB_CODE_OFFSET, 23, 99, "CodeBlob::_code_offset")                                    \
    X(BLOB_DATA_OFFSET, 23, 24, "CodeBlob::_data_offset")                                    \
    X(BLOB_MUTABLE, 25, 99, "CodeBlob::_mutable_data")                                       \
    X(BLOB_RELOCATION_BYTES, 25, 99, "CodeBlob::_relocation_size")                           \
    X(CODE_METHOD, 0, 99, "nmethod::_method", "CompiledMethod::_method")                     \
    X(CODE_ID, 0, 99, "nmethod::_compile_id")                                                \
    X(CODE_ORIGINAL_PC, 0, 99, "nmethod::_orig_pc_offset")                                   \
    X(CODE_DEOPTIMIZER, 0, 99, "CompiledMethod::_deopt_handler_begin",                       \
      "nmethod::_deopt_handler_offset", "nmethod::_deopt_handler_begin")                     \
    X(CODE_METADATA, 0, 24, "nmethod::_metadata_offset")                                     \
    X(CODE_IMMUTABLE, 23, 99, "nmethod::_immutable_data")                                    \
    X(CODE_POINTS, 0, 99, "nmethod::_scopes_pcs_offset")                                     \
    X(CODE_DEPENDENCIES, 0, 22, "nmethod::_dependencies_offset")                             \
    X(CODE_SCOPES, 0, 22, "CompiledMethod::_scopes_data_begin")                              \
    X(CODE_SCOPES_OFFSET, 23, 99, "nmethod::_scopes_data_offset")                            \
    X(POINT_BYTES, 0, 99, "PcDesc")                                                          \
    X(POINT_PC, 0, 99, "PcDesc::_pc_offset")                                                 \
    X(POINT_SCOPE, 0, 99, "PcDesc::_scope_decode_offset")                                    \
    X(METHOD_BODY, 0, 99, "Method::_constMethod")                                            \
    X(BODY_BYTES, 0, 99, "ConstMethod")                                                      \
    X(BODY_POOL, 0, 99, "ConstMethod::_constants")                                           \
    X(BODY_FLAGS, 0, 99, "ConstMethod::_flags", "ConstMethod::_flags._flags")                \
    X(BODY_CODE_BYTES, 0, 99, "ConstMethod::_code_size")                                     \
    X(BODY_NAME, 0, 99, "ConstMethod::_name_index")                                          \
    X(POOL_BYTES, 0, 99, "ConstantPool")                                                     \
    X(POOL_CLASS, 0, 99, "ConstantPool::_pool_holder")                                       \
    X(POOL_SOURCE, 15, 99, "ConstantPool::_source_file_name_index")                          \
    X(CLASS_SOURCE, 0, 14, "InstanceKlass::_source_file_name_index")                         \
    X(CLASS_NAME, 0, 99, "Klass::_name")                                                     \
    X(CLASS_SUPER, 0, 99, "Klass::_super")                                                   \
    X(CLASS_POOL, 0, 99, "InstanceKlass::_constants")                                        \
    X(CLASS_FIELDS, 0, 20, "InstanceKlass::_fields")                                         \
    X(CLASS_FIELD_COUNT, 0, 20, "InstanceKlass::_java_fields_count")                         \
    X(CLASS_FIELD_STREAM, 21, 99, "InstanceKlass::_fieldinfo_stream")                        \
    X(SYMBOL_LENGTH, 0, 99, "Symbol::_length")                                               \
    X(SYMBOL_TEXT, 0, 99, "Symbol::_body")                                                   \
    X(MIRROR_CLASS, 0, 99, "java_lang_Class::_klass_offset")                                 \
    X(OOP_BASE, 0, 99, "CompressedOops::_base", "CompressedOops::_narrow_oop._base",         \
      "Universe::_narrow_oop._base")                                                         \
    X(OOP_SHIFT, 0, 99, "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift",      \
      "Universe::_narrow_oop._shift")                                                        \
    X(CLASS_BASE, 0, 99, "CompressedKlassPointers::_base",                                   \
      "CompressedKlassPointers::_narrow_klass._base", "Universe::_narrow_klass._base")       \
    X(CLASS_SHIFT, 0, 99, "CompressedKlassPointers::_shift",                                 \
      "CompressedKlassPointers::_narrow_klass._shift", "Universe::_narrow_klass._shift")     \
    X(COLLECTOR, 0, 99, "Universe::_collectedHeap")                                          \
    X(COLLECTING, 0, 99, "CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active") \
    X(THREADS, 13, 99, "ThreadsSMRSupport::_java_thread_list")                               \
    X(THREADS_LENGTH, 13, 99, "ThreadsList::_length")                                        \
    X(THREADS_DATA, 13, 99, "ThreadsList::_threads")                                         \
    X(FIRST_THREAD, 0, 12, "Threads::_thread_list")                                          \
    X(THREAD_NEXT, 0, 12, "JavaThread::_next")                                               \
    X(THREAD_OBJECT, 0, 99, "JavaThread::_threadObj")                                        \
    X(THREAD_NATIVE, 0, 99, "JavaThread::_osthread", "Thread::_osthread")                    \
    X(THREAD_STACK_TOP, 0, 99, "JavaThread::_stack_base", "Thread::_stack_base")             \
    X(THREAD_STACK_BYTES, 0, 99, "JavaThread::_stack_size", "Thread::_stack_size")           \
    X(THREAD_ANCHOR, 0, 99, "JavaThread::_anchor")                                           \
    X(THREAD_ENTERING, 0, 99, "JavaThread::_current_pending_monitor",                        \
      "Thread::_current_pending_monitor")                                                    \
    X(THREAD_WAITING, 0, 99, "JavaThread::_current_waiting_monitor",                         \
      "Thread::_current_waiting_monitor")                                                    \
    X(THREAD_OWNER_ID, 24, 99, "JavaThread::_monitor_owner_id")                              \
    X(THREAD_LOCKS, 21, 99, "JavaThread::_lock_stack")                                       \
    X(LOCKS_TOP, 21, 99, "LockStack::_top")                                                  \
    X(LOCKS_FIRST, 21, 99, "LockStack::_base[0]")                                            \
    X(NATIVE_TID, 0, 99, "OSThread::_thread_id")                                             \
    X(ANCHOR_SP, 0, 99, "JavaFrameAnchor::_last_Java_sp")                                    \
    X(ANCHOR_PC, 0, 99, "JavaFrameAnchor::_last_Java_pc")                                    \
    X(ANCHOR_FP, 0, 99, "JavaFrameAnchor::_last_Java_fp")                                    \
    X(MONITOR_OBJECT, 0, 99, "ObjectMonitor::_object")                                       \
    X(MONITOR_OWNER, 0, 99, "ObjectMonitor::_owner")                                         \
    X(NARROW_OOPS, 0, 99, "-XX:UseCompressedOops")                                           \
    X(NARROW_CLASSES, 0, 99, "-XX:UseCompressedClassPointers")                               \
    X(COMPACT_HEADERS, 24, 99, "-XX:UseCompactObjectHeaders")                                \
    X(ZGC, 99, 99, "-XX:UseZGC")                                                             \
    X(GENERATIONAL_ZGC, 99, 99, "-XX:ZGenerational")

#define FACT_IDENTIFIER(identifier, ...) JVM_##identifier,
enum jvm_fact {
    JVM_FACTS(FACT_IDENTIFIER) JVM_FACT_COUNT
};
#undef FACT_IDENTIFIER

/* The versions with which something changed that the tables do not show. */
enum {
    SINCE_HANDLES = 16,        /* Threads and monitors refer to their objects through handles. */
    SINCE_NUMBERS_SKIP_0 = 20, /* Compressed numbers have no zero bytes. */
    SINCE_SMALL_BLOBS = 23,    /* Offsets in place of addresses, some of 16 bits. */
    SINCE_TIGHT_ARRAYS = 23,   /* Bytes follow an array's length without padding. */
    SINCE_ONLY_GENERATIONAL_ZGC = 24,
    SINCE_OWNER_IDS = 24, /* A monitor's owner is a number. */
};

struct jvm_layout {
    int version;
    int64_t facts[JVM_FACT_COUNT]; /* UNKNOWN where this JVM has none. */
};

/* Of a JVM that has started. False if it cannot be used, and then `why_not` may be set. */
bool jvm_layout_read(struct jvm_layout *layout, int64_t pid, const struct mapping *library,
                     const char **why_not);
