// <sys/types.h>
#ifndef SGC_TYPES_H
#define SGC_TYPES_H

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long ssize_t;

#endif
