/* Creates a JVM itself, as programs that link with libjvm do, and has it collect three times. */
#include <jni.h>

int main(void)
{
    JavaVMOption option = {"-XX:+UseSerialGC", NULL};
    JavaVMInitArgs arguments = {JNI_VERSION_1_8, 1, &option, JNI_FALSE};
    JavaVM *jvm;
    JNIEnv *java;
    if (JNI_CreateJavaVM(&jvm, (void **)&java, &arguments) != JNI_OK)
        return 1;
    jclass system = (*java)->FindClass(java, "java/lang/System");
    for (int i = 0; i < 3; i++)
        (*java)->CallStaticVoidMethod(java, system,
                                      (*java)->GetStaticMethodID(java, system, "gc", "()V"));
    return (*jvm)->DestroyJavaVM(jvm);
}
