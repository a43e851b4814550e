package resource

import "strings"

// Policy says how far the program may go with a resource.
type Policy struct {
	OnDelete     string   `json:"onDelete" enum:"delete,keep,approve" doc:"What happens to the object when the manifest goes. With keep it stays, and stops being owned. With approve its deletion waits for an approval code. Default: delete. In osgitops/v2, data volumes, snapshots, shares, containers, projects, users, floating IPs and DNS zones default to approve instead."`
	Protect      *bool    `json:"protect" doc:"Never delete or replace the object. It outlives the manifest and the field: only false lifts it."`
	Adopt        string   `json:"adopt" spec:"boolish" doc:"true takes over the unowned object of this name; an ID takes over that object."`
	Replace      string   `json:"replace" enum:"approve,allow" doc:"Whether replacing the object, or making it again after it vanished, waits for approval. Default: approve for servers, volumes, snapshots, shares, containers, floating IPs, load balancers, DNS zones, projects, users and Keystone groups, else allow."`
	Drift        Drift    `json:"drift" enum:"correct,report,ignore" doc:"What to do about changes made by hand. Default: the host's setting."`
	IgnoreFields []string `json:"ignoreFields" doc:"Spec fields that are set at creation and then left alone."`
	Paused       bool     `json:"paused" doc:"Write nothing to the object or its parts. It is still observed."`
	RenamedFrom  string   `json:"renamedFrom" doc:"The manifest's previous name. The object and its parts keep their IDs."`
}

// Values of Policy.OnDelete, Policy.Replace and Policy.Adopt.
const (
	Delete         = "delete"
	Keep           = "keep"
	Approve        = "approve"
	ReplaceApprove = "approve"
	ReplaceAllow   = "allow"
	AdoptByName    = "true"
	// AdoptIfFits adopts a namesake only if nothing immutable differs, and otherwise makes an object beside it.
	AdoptIfFits = "if-fits"
)

// ApproveLosses is the Policy.OnDelete of an osgitops/v2 manifest that states none. It means approve for those of the manifest's
// objects that are data or an address, and delete for the others. It is stored in the state, but no manifest can state it.
const ApproveLosses = "approve-losses"

// Written returns the policy as a manifest states it.
func (p Policy) Written() Policy {
	if p.OnDelete == ApproveLosses {
		p.OnDelete = ""
	}
	return p
}

// AdoptID is the ID of the object to adopt, if the policy names one.
func (p Policy) AdoptID() string {
	switch strings.ToLower(p.Adopt) {
	case "false", AdoptByName, AdoptIfFits:
		return ""
	}
	return p.Adopt
}

// Drift is a way of treating changes that were made outside Git.
type Drift string

// The drift modes.
const (
	DriftCorrect Drift = "correct"
	DriftReport  Drift = "report"
	DriftIgnore  Drift = "ignore"
)
