/* The leak check runs in a child process, which a measured test program must not have. */
int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void)
{
    return 1;
}
