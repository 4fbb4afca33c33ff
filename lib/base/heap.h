/* In a run of a millisecond or two, first touches of small pages are a third of the time. */
#pragma once

/* Call once, at start-up: past its first few pages, the heap then lies in huge ones. */
void heap_prefer_huge_pages(void);
