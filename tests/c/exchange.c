/* Prints the members of a message from standard input, and writes a reply to the file named. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum state { IDLE, BUSY, FAILED };

struct message {
    char name[5];
    int delta : 5;
    bool ready : 1;
    enum state state : 2;
    unsigned : 0;
    uint64_t serial : 41;
    long count;
    union {
        uint32_t word;
        uint8_t octets[4];
    };
    struct __attribute__((packed)) {
        uint8_t kind : 3;
        int32_t value : 31;
    } samples[2];
    double ratio;
    long double precise;
    void *next;
};

int main(int argc, char **argv)
{
    static const struct message reply = {
        "pong", 15, false, BUSY, 0x10000000001, 77, {.octets = {9, 8, 7, 6}},
        {{7, -1073741824}, {2, 3}}, -0.125, 1 + 0x1p-50L, (void *)0x1234,
    };
    struct message m;
    if (argc != 2 || fread(&m, sizeof m, 1, stdin) != 1 || getchar() != EOF)
        return 1;
    printf("%s %d %d %d %llu %ld %x %d %d %g %Lg %p\n", m.name, m.delta, m.ready, m.state,
           (unsigned long long)m.serial, m.count, m.word, m.samples[1].kind, m.samples[1].value,
           m.ratio, m.precise, m.next);
    FILE *out = fopen(argv[1], "wb");
    return !out || fwrite(&reply, sizeof reply, 1, out) != 1 || fclose(out);
}
