/* In a run of a millisecond or two, first touches of small pages are a third of the time. */
#pragma once

/* Call once, at start-up: the first megabytes that malloc hands out then lie in huge pages. */
void heap_prefer_huge_pages(void);
