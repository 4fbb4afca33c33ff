/* The native half of Jni.java. */
#include <jni.h>
#include <stdio.h>
#include <unistd.h>

JNIEXPORT void JNICALL Java_Jni_enter(JNIEnv *java, jclass class, jint depth);
JNIEXPORT void JNICALL Java_Jni_finish(JNIEnv *java, jclass class, jboolean crash);

static int *volatile nowhere;

JNIEXPORT void JNICALL Java_Jni_enter(JNIEnv *java, jclass class, jint depth)
{
    jmethodID callback = (*java)->GetStaticMethodID(java, class, "callback", "(I)V");
    (*java)->CallStaticVoidMethod(java, class, callback, depth);
    (*java)->ExceptionDescribe(java);
}

JNIEXPORT void JNICALL Java_Jni_finish(JNIEnv *java, jclass class, jboolean crash)
{
    (void)java;
    (void)class;
    if (crash) {
        *nowhere = 1;
    }
    puts("ready");
    fflush(stdout);
    for (;;) {
        pause();
    }
}
