package report

// An Outlook says what Flux or Argo CD will do about a piece of drift.
type Outlook string

// The outlooks.
const (
	// OutlookUndone is for drift that the deployer undoes by itself.
	OutlookUndone Outlook = "undone"
	// OutlookNextSync is for drift that the deployer undoes only once somebody resumes it or starts a sync.
	OutlookNextSync Outlook = "next-sync"
	// OutlookSeen is one of those two, where the Application that would tell is in another cluster.
	OutlookSeen Outlook = "seen"
	// OutlookUnnoticed is for drift that the deployer does not see, and that outlasts its syncs.
	OutlookUnnoticed Outlook = "unnoticed"
	// OutlookUnknown is for a field that the deployer undoes if it was changed, and
	// never notices if it was added. Without the desired state, nothing tells which.
	// It is also for a missing object that the deployer may have been told never to create.
	OutlookUnknown Outlook = "unknown"
)

// Describe puts the outlook in words. It is empty for the zero value.
func (o Outlook) Describe() string {
	return map[Outlook]string{
		OutlookUndone:    "its deployer will undo it",
		OutlookNextSync:  "stays until somebody has its deployer sync",
		OutlookSeen:      "its deployer's next sync undoes it",
		OutlookUnnoticed: "its deployer will never notice",
		OutlookUnknown:   "its deployer undoes it only if Git sets this field",
	}[o]
}
