/* A small service with a classic fault: two transfers take the same locks in opposite orders. */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>

struct account {
    pthread_mutex_t lock;
    long balance;
};

static struct account checking = {PTHREAD_MUTEX_INITIALIZER, 100};
static struct account savings = {PTHREAD_MUTEX_INITIALIZER, 100};
static pthread_barrier_t both_hold_one;

static inline void deposit(struct account *account, long amount)
{
    pthread_mutex_lock(&account->lock);
    account->balance += amount;
    pthread_mutex_unlock(&account->lock);
}

__attribute__((noinline)) static void transfer(struct account *from, struct account *to,
                                               long amount)
{
    pthread_mutex_lock(&from->lock);
    pthread_barrier_wait(&both_hold_one);
    deposit(to, amount);
    from->balance -= amount;
    pthread_mutex_unlock(&from->lock);
}

static void *teller(void *from)
{
    prctl(PR_SET_NAME, from == &checking ? "teller-1" : "teller-2");
    transfer(from, from == &checking ? &savings : &checking, 10);
    return NULL;
}

int main(void)
{
    /* Under Yama's default, only a process's ancestors may look at it unless it says this. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_t tellers[2];
    pthread_create(&tellers[0], NULL, teller, &checking);
    pthread_create(&tellers[1], NULL, teller, &savings);
    pthread_join(tellers[0], NULL);
    pthread_join(tellers[1], NULL);
    printf("%ld %ld\n", checking.balance, savings.balance);
    return 0;
}
