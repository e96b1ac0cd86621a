/* Stands for a JVM without a unified log, which would refuse any option that it does not know. */
#include <jni.h>

JNIEXPORT jint JNICALL JNI_GetDefaultJavaVMInitArgs(void *arguments)
{
    return ((JavaVMInitArgs *)arguments)->version <= JNI_VERSION_1_8 ? JNI_OK : JNI_ERR;
}

/* What HotSpot has had since long before JDK 9. */
JNIEXPORT void *gHotSpotVMStructs;

/* Returns how many options it was given. */
JNIEXPORT jint JNICALL JNI_CreateJavaVM(JavaVM **jvm, void **environment, void *arguments)
{
    (void)jvm;
    (void)environment;
    return ((JavaVMInitArgs *)arguments)->nOptions;
}
