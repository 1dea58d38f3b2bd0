// NVRTC has size_t, ptrdiff_t and NULL already.
#ifndef SGC_STDDEF_H
#define SGC_STDDEF_H

#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif

#endif
