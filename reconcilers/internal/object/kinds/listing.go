package kinds

import "cmp"

// A Listing says when a LIST is cheaper than a GET for each object.
type Listing struct {
	// Few is the number of objects up to which GETs are cheaper in any case.
	Few int
	// ItemsPerGet is how many unwanted items cost as much as one GET.
	ItemsPerGet int
	// BuiltIn is how many items every cluster has, which the first page must get past.
	BuiltIn int
}

var (
	ordinaryListing = Listing{Few: 2, ItemsPerGet: 8}
	// bulkyListing is for the kinds whose objects can be very large.
	bulkyListing = Listing{Few: 8, ItemsPerGet: 3}
	// The server decodes the items of a list on one core, and each GET on its own. With CRDs, that is most of the time.
	definitionListing = Listing{Few: 256, ItemsPerGet: 1}
	// bootstrappedListing is for the kinds of which the server itself makes many.
	bootstrappedListing = Listing{Few: 3, ItemsPerGet: 8, BuiltIn: 100}
)

// Listing returns what it costs to list the kind.
func (f *Facts) Listing() Listing { return cmp.Or(f.listing, ordinaryListing) }
